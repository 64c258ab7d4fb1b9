"""The slips that a newcomer makes in a model are named, whether they raise or would fit in silence."""

import pytest
from support import ROOT, sociolab
from virtual import protocol_with

from sociolab.analysis import fit, simulate
from sociolab.analysis.common.extras import require
from sociolab.analysis.models import find_models
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.scripts import explain_script_error

FORGETFUL = (ROOT / "examples/models/forgetful.py").read_text("utf-8")
RULE = "p.beta * values"


@pytest.fixture(scope="module")
def trials():
    return simulate("prosocial", subjects=2).trials


@pytest.fixture
def edited(tmp_path):
    def edited(old, new):
        assert old in FORGETFUL
        (tmp_path / "mine.py").write_text("import math\nimport numpy as np\n" + FORGETFUL.replace(old, new))
        return tmp_path / "mine.py"

    return edited


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (RULE, f"{RULE} / values.max()", "mixes people's values"),
        (RULE, f"{RULE} + np.random.rand(*values.shape)", "no random numbers"),
        (RULE, f"{RULE} + trial.chosen", "reads the choice"),
        (RULE, f"{RULE} - trial.unchosen", "reads the choice"),
        (RULE, f'{RULE} * trial["outcome"]', "or its outcome"),
        (RULE, f"np.exp({RULE}) / np.exp({RULE}).sum(axis=0)", "returns probabilities"),
        (f"return {RULE}", RULE, "choose must return"),
        ("def choose", "def chose", "needs a method choose"),
        ("update(self, ", "update(", r"write def update\(self, state"),
        ("def update", "def updat", "never uses p.alpha"),
        ("p.decay", "p.alpha", "never uses p.decay"),
    ],
)
def test_a_silent_slip_stops_a_fit_and_a_simulation(trials, edited, old, new, message):
    with pytest.raises(InputError, match=message):
        fit(trials, "prosocial", [edited(old, new)], progress=False)
    with pytest.raises(InputError, match=message):
        simulate("prosocial", edited(old, new), subjects=1)


def test_harmless_lookalikes_pass(edited):
    rule = f"trial.record(value=trial.of_chosen(values))\n        return {RULE} - values.max()"
    assert "value" in simulate("prosocial", edited(f"return {RULE}", rule), subjects=2).values


def test_a_parameter_that_only_late_trials_use_is_used(edited):
    model = edited("p.decay", '(p.decay if trial["trial"].max() > 30 else 0)')
    simulate(protocol_with(trials_per_block=32), model, subjects=1)
    with pytest.raises(InputError, match=r"never uses p\.decay"):
        simulate("prosocial", model, subjects=1)


def test_a_missing_extra_can_be_installed_with_no_clone():
    with pytest.raises(InputError, match=r'With no clone: pip install "nilearn>=[0-9.]+"$'):
        require("no_such_module", "fmri")


@pytest.mark.parametrize("name", ["prosocial", "self-other-2", "observational", "ultimatum"])
def test_the_built_in_models_pass_as_a_users_own(name):
    protocol = load_protocol(name)
    for model in {type(model): model for model in find_models(protocol)}.values():
        if model.name != "inverse-rl-full":  # its particle filter takes seconds
            copy = object.__new__(type("Copy", (type(model),), {}))
            vars(copy).update(vars(model))
            assert simulate(protocol, copy, 2).trials.equals(simulate(protocol, model, 2).trials)


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("p.alpha * error", "(p.alpha if error > 0 else 0)", "np.where"),
        ("p.alpha * error", "p.alpha * math.tanh(error)", "np.exp"),
        ("p.decay", "p.decya", "did you mean 'decay'"),
        ("p.decay", 'p["decay"]', "Write p.alpha"),
        ("trial.per_option(0.5)", "[0.5, 0.5]", "per_option"),
        ("(Model):", "(Model)", "expected ':'"),
    ],
)
def test_an_exception_shows_only_the_users_lines(edited, old, new, advice):
    with pytest.raises(Exception) as caught:
        simulate("prosocial", edited(old, new), subjects=1)
    told = explain_script_error(caught.value)
    assert advice in told and told.count('File "') == 1 and 'mine.py", line' in told


def test_the_command_prints_that_and_no_more(edited, tmp_path):
    model = edited("p.decay", "decay")
    done = sociolab("simulate", "prosocial", "--model", model, "--table", "--out", tmp_path, check=False)
    assert done.returncode == 1 and "NameError" in done.stderr and done.stderr.count('File "') == 1


def test_our_own_faults_keep_their_traceback():
    with pytest.raises(TypeError) as caught:
        simulate("prosocial", subjects="2")
    assert explain_script_error(caught.value) is None
