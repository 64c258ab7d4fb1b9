import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sociolab.analysis import mixed_model
from sociolab.protocols.errors import InputError


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ hits + (1 | g)", {}, "no column 'hits'; did you mean 'hit'"),
        ("y ~ x + (1 | person)", {}, "no column 'person'"),
        ("y ~ x", {}, "no random effects"),
        ("x + (1 | g)", {}, "response ~ terms"),
        ("y ~ x + (1 | g", {}, "brackets"),
        ("y ~ x + 1 | g", {}, "write random effects as"),
        ("y ~ x c + (1 | g)", {}, "no operator"),
        ("y ~ x + (1 | g) + (1 | c)", {}, "one grouping factor"),
        ("y ~ x + (1 | g/c)", {}, "one grouping factor"),
        ("y ~ . + (1 | g)", {}, "lone '.'"),
        ("y ~ print(x) + (1 | g)", {}, "cannot call 'print'"),
        ("y ~ x.abs() + (1 | g)", {}, "cannot call 'x.abs'"),
        ("y ~ x-hit + (1 | g)", {}, "write it as `x-hit`"),
        ("y ~ log(hit) + (1 | g)", {}, r"'log\(hit\)' is infinite"),
        ("y ~ x + I(2 * x) + (1 | g)", {}, r"fixed effects are rank deficient: 'I\(2 \* x\)'"),
        ("y ~ x + (1 | g) + (x | g)", {}, "random effects are rank deficient: 'Intercept'"),
        ("y ~ x + (1 | hit)", {}, "too few groups: 'hit' has 2"),
        ("y ~ x + (1 | row)", {}, "cannot tell"),
        ("y ~ C(row) + (1 | g)", {}, "levels"),
        ("y ~ typed + (1 | g)", {}, "'typed' holds numbers as text, such as 'n/a'"),
        ("y ~ empty + (1 | g)", {}, "no row is complete.*empty 0"),
        ("c ~ x + (1 | g)", {}, "must be numbers"),
        ("() ~ x + (1 | g)", {}, "must be numbers"),
        ("y ~ x + label + (1 | g)", {}, "'label' has 1"),
        ("x + g ~ x + (1 | g)", {}, "no residual variance"),
        ("x > 3 + g / 5 ~ x + (1 | g)", {"family": "binomial"}, "separation.*threshold"),
        ("y ~ y + (1 | g)", {}, "exactly"),
        ("g ~ x + (1 | g)", {}, "never varies within a group"),
        ("y ~ x + (x | g)", {"method": "robust"}, "one random effect"),
        ("y ~ x + (1 | g)", {"method": "laplace"}, "must be one of"),
        ("y ~ x + (1 | g)", {"family": "poisson"}, "'gaussian' or 'binomial'"),
        ("hit + 1 ~ x + (1 | g)", {"family": "binomial"}, "0 and 1.*holds 2"),
        ("x > 99 ~ c + (1 | g)", {"family": "binomial"}, "same value in every row"),
        ("x > 5 ~ x + c + (1 | g)", {"family": "binomial"}, "separation.* by x,"),
        ("partly ~ x + c + (1 | g)", {"family": "binomial"}, r"separation.* by c\[T.b\],"),
        ("g > 9 ~ x + (1 | g)", {"family": "binomial"}, "separation.*within a group"),
    ],
)
def test_errors_name_their_cause(slopes, formula, options, cause):
    data = slopes.assign(
        row=slopes.index,
        empty=np.nan,
        label="only",
        typed=slopes["x"].astype(str).mask(slopes.index == 3, "n/a"),
        partly=slopes["hit"].mask(slopes["c"] == "b", 1),
        **{"x-hit": slopes["x"]},
    )
    with pytest.raises(InputError, match=cause):
        mixed_model(formula, data, **options)


def test_incomplete_rows_are_dropped_and_counted(slopes):
    gappy = slopes.convert_dtypes().assign(unused=np.nan)
    for row, column in enumerate(["hit", "x", "c", "g"]):
        gappy.loc[10 * row, column] = pd.NA
    gappy.index = np.zeros(len(gappy))  # as after concatenating tables
    before = gappy.copy()
    fit = mixed_model("hit ~ x + c + (1 | g)", gappy, "binomial")
    clean = mixed_model("hit ~ x + c + (1 | g)", slopes.drop([0, 10, 20, 30]), "binomial")
    assert_allclose(fit.coefficients, clean.coefficients)
    assert fit.n_dropped == 4
    assert "missing values: 4" in fit.summary()
    pd.testing.assert_frame_equal(gappy, before)


def test_category_order_is_kept_and_unused_levels_are_not(slopes):
    data = slopes.assign(c=pd.Categorical(slopes["c"], ["never", "c", "b", "a"]), hit=slopes["hit"] == 1)
    assert list(mixed_model("hit ~ c + (1 | g)", data, "binomial").coefficients.index[1:]) == [
        "c[T.b]",
        "c[T.a]",
    ]
    assert len(mixed_model("y ~ C(c, contr.sum) + (1 | g)", data).coefficients) == 3


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("y ~ x + (1 | g) - 1", "y ~ 0 + x + (1 | g)"),
        ("y ~ (1 | g) + (0 + x | g)", "y ~ 1 + (x || g)"),
        ("y ~ (x + hit)^2 + (1 | g)", "y ~ x * hit + (1 | g)"),
        ("c == 'a' ~ x + (1 | g)", "1 - (c != 'a') ~ x + (1 | g)"),
    ],
)
def test_equivalent_formulas(slopes, written, meant):
    assert_allclose(mixed_model(written, slopes).predict(), mixed_model(meant, slopes).predict())


@settings(max_examples=15)
@given(name=st.text(st.characters(exclude_characters="`", codec="utf-8"), min_size=1, max_size=12))
@example(name="a | b ~ (c")
@example(name="scale")
@example(name="1")
@example(name="print('x')")
@example(name="_column0_")
def test_any_column_name_stays_a_name(simulated, name):
    data = simulated("slopes")[["g", "x", "y"]].set_axis(["the group", "the slope", "the response"], axis=1)
    formula = "`the response` ~ `{0}` + I(scale(`{0}`)^2) + (`{0}` | `the group`)"
    plain = mixed_model(formula.format("the slope"), data)
    odd = mixed_model(formula.format(name), data.rename(columns={"the slope": name}))
    assert odd.coefficients.index[1] == name
    assert_allclose(odd.coefficients, plain.coefficients)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"xc01+-*:/()|~`',^[]=", "log(", "C(", "(1|g)", " "]), max_size=7))
def test_any_formula_is_fitted_or_refused(simulated, pieces):
    with contextlib.suppress(InputError):
        fit = mixed_model(f"y ~ {''.join(pieces)} + (1 | g)", simulated("slopes"))
        assert np.isfinite(fit.log_likelihood)
