"""A fitted mixed model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr, stdtrit

from ....protocols.errors import InputError
from ...common.arrays import Array
from .design import Design, RandomDesign, group_keys, select
from .problem import Estimate

METHOD_NAMES = {
    "reml": "restricted maximum likelihood (REML); t tests with Satterthwaite's degrees of freedom",
    "ml": "maximum likelihood (ML); t tests with Satterthwaite's degrees of freedom",
    "laplace": "maximum likelihood (Laplace approximation); z tests",
    "rempl": "restricted pseudo-likelihood (REMPL); t tests with n - p degrees of freedom",
    "robust": "robust estimating equations (smoothed Huber, DAStau); z tests",
}
_SINGULAR = 1e-3  # a standard deviation, as a share of the residuals' or in logits


def wald_table(terms: Sequence[str], estimate: Array, se: Array, df: Array | float) -> pd.DataFrame:
    """Two-sided tests and 95% intervals; infinite degrees of freedom give z tests."""
    half_width = stdtrit(df, 0.975) * se
    columns = {
        "estimate": estimate,
        "se": se,
        "statistic": estimate / se,
        "df": df,
        "p": 2 * stdtr(df, -np.abs(estimate / se)),
        "lower": estimate - half_width,
        "upper": estimate + half_width,
    }
    return pd.DataFrame(columns, index=pd.Index(terms, name="term"))


class MixedModel:
    """What `mixed_model` returns.

    Attributes
    ----------
    formula, family, method : str
    coefficients : DataFrame
        By term: ``estimate``, ``se``, ``statistic``, ``df`` (infinite for z tests), two-sided ``p``, and
        the 95% interval ``lower``, ``upper``.
    covariance : DataFrame
        Of the fixed effects' estimates.
    random_covariance : DataFrame
        Of the random effects across groups.
    random_effects : DataFrame
        Each group's conditional modes, as departures from the fixed effects.
    sigma : float
        The residuals' standard deviation; NaN for a logistic model.
    log_likelihood, aic, bic : float
        Restricted for "reml", of the linearised response for "rempl", NaN for "robust".
    n_parameters, n_observations, n_groups, n_dropped : int
    singular, converged : bool
    """

    def __init__(
        self,
        formula: str,
        family: str,
        method: str,
        design: Design,
        random: RandomDesign,
        estimate: Estimate,
        fixed_units: Array,
        random_units: Array,
    ) -> None:
        self.formula, self.family, self.method = formula, family, method
        self.design, self.random_design = design, random
        self._estimate, self._fixed_units = estimate, fixed_units
        terms = design.fixed.names
        self.coefficients = self._test(terms, np.eye(len(terms)))
        self.covariance = pd.DataFrame(fixed_units @ estimate.covariance @ fixed_units.T, terms, terms)
        factor = estimate.sigma * random_units @ estimate.factor
        self.random_covariance = pd.DataFrame(factor @ factor.T, random.names, random.names)
        self.random_effects = pd.DataFrame(estimate.modes @ random_units.T, random.labels, random.names)
        self.sigma = estimate.sigma if family == "gaussian" else np.nan
        self.n_observations, self.n_dropped = len(design.rows), design.n_dropped
        self.n_groups = len(random.labels)
        sizes = [int(block.stop - block.start) for block in random.blocks]
        self.n_parameters = len(terms) + sum(n * (n + 1) // 2 for n in sizes) + (family == "gaussian")
        self.log_likelihood = estimate.log_likelihood
        self.aic = 2 * self.n_parameters - 2 * self.log_likelihood
        self.bic = float(np.log(self.n_observations)) * self.n_parameters - 2 * self.log_likelihood
        self.singular = bool(np.linalg.svd(estimate.factor, compute_uv=False).min() < _SINGULAR)
        self.converged = estimate.converged

    @property
    def notes(self) -> list[str]:
        """What a reader must be told beside the coefficients, one sentence each."""
        notes = {
            "The fit did not converge: do not rely on these values.": not self.converged,
            "The fit is singular: a random effect, or a combination of them, has no variance.": self.singular,
            f"Rows dropped for missing values: {self.n_dropped}.": self.n_dropped > 0,
        }
        return [note for note, applies in notes.items() if applies]

    def contrast(self, weights: Mapping[str, float]) -> pd.Series:
        """Test a weighted sum of coefficients, such as the simple slope ``{"x": 1, "x:group[T.b]": 1}``.

        Returns
        -------
        Series
            With the same entries as a row of `coefficients`.
        """
        terms = self.design.fixed.names
        if not any(weights.values()) or not set(weights) <= set(terms):
            raise InputError(f"a contrast needs weights for some of {terms}, not {dict(weights)}")
        return self._test(["contrast"], np.array([[weights.get(term, 0.0) for term in terms]])).iloc[0]

    def predict(self, data: pd.DataFrame | None = None, *, random: bool = True) -> pd.Series:
        """Expected responses (probabilities, for a logistic model).

        Parameters
        ----------
        data
            New rows; by default, those that were fitted. A row with a missing value gives NaN.
        random
            Add each group's own effects. An unseen group has none.
        """
        formula, rows = self.design.formula, self.design.rows
        index = rows.index
        complete = np.ones(len(rows), dtype=bool)
        if data is not None:
            parts = [*(term.effects for term in formula.random), *formula.grouping] if random else []
            table = select(data, formula, formula.aliases_in(formula.fixed, *parts))
            index, complete = table.index, table.notna().all(axis="columns").to_numpy()
            rows = table[complete]
        linear = self.design.fixed.on(rows, formula) @ self.coefficients["estimate"].to_numpy()
        if random:
            z = np.hstack([term.on(rows, formula) for term in self.random_design.terms])
            modes = self.random_effects.reindex(group_keys(rows, formula), fill_value=0.0)
            linear += (z * modes.to_numpy()).sum(axis=1)
        expected = np.full(len(index), np.nan)
        expected[complete] = expit(linear) if self.family == "binomial" else linear
        return pd.Series(expected, index, name="prediction")

    def summary(self) -> str:
        """The method, the fit, any `notes`, and the fixed and random effects, as text."""
        formula = self.design.formula
        kind = "Linear" if self.family == "gaussian" else "Logistic"
        grouping = formula.label(":".join(formula.grouping))
        lines = [
            f"{kind} mixed model: {self.formula}",
            f"Fitted by {METHOD_NAMES[self.method]}",
            f"{self.n_observations} rows in {self.n_groups} groups ({grouping})",
        ]
        if self.method != "robust":
            name = "Log pseudo-likelihood" if self.method == "rempl" else "Log-likelihood"
            lines.append(f"{name} {self.log_likelihood:.2f}, AIC {self.aic:.1f}, BIC {self.bic:.1f}")
        fixed = self.coefficients.rename_axis(None).to_string(float_format="{:.4g}".format)
        lines += [*self.notes, "", "Fixed effects, with 95% intervals", fixed, ""]
        lines += ["Random effects: standard deviations and correlations", self._random_summary()]
        if self.family == "gaussian":
            lines.append(f"Residual standard deviation {self.sigma:.4g}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()

    def _test(self, names: Sequence[str], weights: Array) -> pd.DataFrame:
        estimate, contrasts = self._estimate, weights @ self._fixed_units
        variances = (contrasts @ estimate.covariance * contrasts).sum(axis=1)
        se = np.sqrt(np.where(variances >= 0, variances, np.nan))  # a fit that did not converge may have none
        df = estimate.df(contrasts) if callable(estimate.df) else estimate.df
        return wald_table(names, contrasts @ estimate.fixed, se, df)

    def _random_summary(self) -> str:
        covariance = self.random_covariance
        sd = np.sqrt(np.diag(covariance))
        shown = np.tri(len(sd), k=-1, dtype=bool) & (covariance.to_numpy() != 0)
        table: pd.DataFrame = (
            (covariance.where(shown) / np.outer(sd, sd)).dropna(axis="columns", how="all").round(2)
        )
        table.insert(0, "sd", sd, allow_duplicates=True)
        return table.to_string(float_format="{:.4g}".format, na_rep="")
