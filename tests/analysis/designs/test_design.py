import numpy as np
import pandas as pd
import pytest
from design import nilearn_efficiency, reordered, with_moving_intervals
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.glm.first_level import make_first_level_design_matrix
from support import sociolab
from virtual import protocol_with

from sociolab.analysis.designs import design_run
from sociolab.analysis.designs.efficiency import Scorer
from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import Participant
from sociolab.protocols.timing import draw_durations, run_seconds

PERSON = Participant.named("01", seed=5)


def small_scorer(hrfs):
    random = np.random.default_rng(0)
    names = ["choice", "delay", "feedback", "interval"] * 40
    durations = np.tile([2.0, 0, 1.0, 0], 40) + np.tile([0, 1, 0, 1], 40) * random.uniform(0.5, 5, 160)
    error = random.standard_normal((1, 40))
    heights = {
        "choice": ("choice", np.ones((1, 40))),
        "error": ("feedback", error),
        "feedback": ("feedback", np.ones((1, 40))),
    }
    return Scorer(names, durations, heights, np.eye(3), (10, 25), 128, hrfs), durations, error[0]


@pytest.mark.parametrize("hrf", ["glover", "spm"])
def test_variances_agree_with_nilearn(hrf):
    scorer, durations, error = small_scorer([hrf])
    onsets = 10 + durations.cumsum() - durations
    events = pd.concat(
        pd.DataFrame(
            {
                "onset": onsets[first::4],
                "duration": durations[first],
                "trial_type": name,
                "modulation": height,
            }
        )
        for first, name, height in [(0, "choice", 1), (2, "error", error), (2, "feedback", 1)]
    )
    matrix = make_first_level_design_matrix(np.arange(scorer.length), events, hrf, high_pass=1 / 128)
    assert scorer.variances(durations)[0] == pytest.approx(
        np.diag(np.linalg.inv(matrix.T @ matrix))[:3], rel=0.04
    )


def test_the_slope_agrees_with_finite_differences():
    scorer, durations, _ = small_scorer(["glover", "spm"])
    weights = 1 / scorer.variances(durations)
    step = np.tile([0, 1, 0, 1], 40) * np.random.default_rng(1).normal(0, 0.02, 160)
    change = scorer.cost(durations + step, weights)[0] - scorer.cost(durations - step, weights)[0]
    assert change == pytest.approx(2 * scorer.cost(durations, weights)[1] @ step, rel=0.02)


def test_nilearn_finds_the_designs_far_better_than_chance():
    protocol, random = load_protocol("self-other-4"), np.random.default_rng(0)
    events = design_run(protocol, PERSON, 1).events()
    chance = [nilearn_efficiency(reordered(events, random)) for _ in range(60)]
    assert nilearn_efficiency(events) > max(1.25 * np.median(chance), *chance)
    assert nilearn_efficiency(
        design_run(with_moving_intervals(protocol), PERSON, 1).events()
    ) > 2 * np.median(chance)


@pytest.mark.parametrize("name", built_in_protocols())
@settings(max_examples=2)
@given(st.integers(0, 2**32 - 1))
def test_means_limits_and_length_are_exact(name, seed):
    protocol, person = load_protocol(name), Participant.named("7", seed=seed)
    timing = protocol.timing.fmri
    for rules in (protocol, with_moving_intervals(protocol)):
        design = design_run(rules, person, timing.runs)
        plain = draw_durations(design.trials, timing, np.random.default_rng(0))
        assert run_seconds(design.durations, timing) == run_seconds(plain, timing)
        for phase, seconds in pd.DataFrame(design.durations).items():
            assert seconds.mean() == pytest.approx(timing.of(phase).mean, abs=1e-9)
            assert timing.of(phase).min <= seconds.min() <= seconds.max() <= timing.of(phase).max
            if rules is protocol:
                assert sorted(seconds.dropna()) == sorted(pd.DataFrame(plain)[phase].dropna())


def test_a_run_follows_the_design_of_its_seed_whoever_plays(tmp_path):
    output = sociolab("design", "self-other-4", "--seed", 5, "--out", tmp_path / "plan").stdout
    assert output.count("501 s, 501 volumes") == 3
    options = [
        "--seed",
        5,
        "--rig",
        "emulated-scanner",
        "--autopilot",
        "--no-window",
        "--out",
        tmp_path / "data",
    ]
    sociolab("run", "self-other-4", "--subject", "22", "--run", 2, *options)
    planned, played = (
        pd.read_csv(next(tmp_path.glob(f"{part}/**/*run-02_events.tsv")), sep="\t")
        for part in ("plan", "data")
    )
    for phase in ("choice", "feedback"):
        expected = planned.onset[planned.trial_type == phase].to_numpy()
        assert played.planned_onset[played.trial_type == phase].to_numpy() == pytest.approx(expected)
    assert (
        "exists already" in sociolab("design", "self-other-4", "--out", tmp_path / "plan", check=False).stderr
    )


def test_a_contrast_between_conditions_can_be_asked_for():
    design = {"modulators": {"target=self": "feedback"}, "contrasts": ["target=self", "choice - feedback"]}
    found = design_run(protocol_with("self-other-4", design=design), PERSON, 1)
    assert (found.efficiency() > found.random_efficiency(100).max()).all()


def test_a_level_is_matched_in_any_case_as_the_glm_matches_it():
    def efficiency(modulator):
        design = {"modulators": {modulator: "feedback"}, "contrasts": [modulator], "optimise": False}
        return design_run(protocol_with("self-other-4", design=design), PERSON, 1).efficiency()[modulator]

    assert efficiency("target=Self") == efficiency("target=self") > 1


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"modulators": {"valeu": "choice"}}, "did you mean 'value'"),
        ({"contrasts": ["choise"]}, "did you mean 'choice'"),
    ],
)
def test_an_unknown_regressor_is_named(design, message):
    with pytest.raises(InputError, match=message):
        design_run(protocol_with(design=design), PERSON, 1)
