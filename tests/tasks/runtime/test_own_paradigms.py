"""The slips that a newcomer makes in a paradigm's script are named before its first trial."""

import shutil

import pytest
from support import ROOT
from virtual import play

from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.tasks.runtime.runner import Limits

REVERSAL = ROOT / "examples" / "reversal.toml"


@pytest.fixture
def edited(tmp_path):
    def edited(old, new):
        script = REVERSAL.with_suffix(".py").read_text("utf-8")
        assert old in script
        (tmp_path / "reversal.py").write_text("import numpy as np\n" + script.replace(old, new), "utf-8")
        return load_protocol(shutil.copy(REVERSAL, tmp_path))

    return edited


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('participant.random("schedule")', "np.random.default_rng()", "draw only from participant.random"),
        ("Trial(1, number + 1", "Trial(number // 40, number + 1", "count blocks from 1"),
        ("Trial(1, number + 1", "Trial(1, number % 40 + 1", "block 1, trial 1 more than once"),
        ('"feedback", "interval")', '"feedback", "intervall")', "did you mean 'interval'"),
        ("return trials", "pass", "must return a list of Trial"),
        ('random.permutation(["a", "b"])', 'random.choice(["a"], 2, False)', 'reversal.py", line'),
        ("yield Result(row)", "pass", "must yield a Result"),
        ('yield Phase("feedback"', 'Phase("feedback"', r"line 55: Phase.* write `yield Phase"),
        ("response = yield Phase", "response = Phase", "write `yield Phase"),
        ("yield Result(row)", "yield Result(row); self.notice('rest', '')", "write `yield from self.notice"),
        ("yield Result(row)", "yield Result(row); yield self.pages([])", "write `yield from self.pages"),
        ("yield Result(row)", "yield Result(row); row['mood'] = 1", "would be lost"),
        ("yield Result(row)", "yield (step for step in [Result(row)])", "yield from"),
        ("FIXATION, slots", '"+", slots', "a screen is a tuple"),
        ("FIXATION, slots", "FIXATION[0], slots", "a screen is a tuple"),
        ('("left", "right")', '("option1", "option2")', "'option1', which is not in the task's roles"),
        ('("left", "right")', '("left",)', "1 buttons for 2 options"),
        ('Phase("choice"', 'Phase("decision"', 'picked "choice"'),
    ],
)
def test_a_slip_is_named(edited, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        play(tmp_path / "data", edited(old, new), limits=Limits(trials=2))


def test_numpy_numbers_are_logged_as_numbers(edited, tmp_path):
    protocol = edited("int((label == better) == pays)", "np.int64(7)")
    log = play(tmp_path / "data", protocol, limits=Limits(trials=2))
    assert [row["outcome"] for row in log.trials.values()] == [7, 7]
