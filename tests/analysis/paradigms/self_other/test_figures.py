import pandas as pd
import pytest

from sociolab.analysis import fit, self_other_exclusions, simulate
from sociolab.protocols.errors import InputError

KINDS = ["mutually_beneficial", "instrumentally_harmful", "altruistic", "mutually_costly"]
NEEDED = ["participant_id", "block", "trial", "target", "choice", "outcome"]


def choosing(**people):
    """Each person chooses the four options, and then misses, so many times."""
    rows = [
        (person, kind)
        for person, counts in people.items()
        for kind, count in zip([*KINDS, None], counts, strict=True)
        for _ in range(count)
    ]
    trials = pd.DataFrame(rows, columns=["participant_id", "choice"]).assign(block=1, target="self")
    return trials.assign(trial=trials.index + 1, outcome=trials.choice.map(dict.fromkeys(KINDS, 1)))


def report_of(trials, protocol, folder, **options):
    fit(trials, protocol, ["1q-4a1b"], progress=False, **options).write(folder, progress=False)
    return (folder / "report.html").read_text("utf-8")


def test_only_those_who_prefer_the_costly_option_are_flagged():
    trials = choosing(
        keen=(6, 2, 1, 1, 0), lost=(2, 2, 1, 3, 2), tied=(4, 1, 1, 4, 0), asleep=(0, 0, 0, 0, 9)
    )
    flags = self_other_exclusions(trials, "self-other-4").set_index("participant_id")
    assert flags.exclude.to_dict() == {"keen": False, "lost": True, "tied": False, "asleep": False}
    assert list(flags.loc["lost", [*KINDS, "missed"]]) == pytest.approx([0.2, 0.2, 0.1, 0.3, 0.2])
    typed = trials.assign(choice=trials.choice.str.replace("_", " ").str.title())
    assert self_other_exclusions(typed, "self-other-4").set_index("participant_id").equals(flags)


def test_with_two_options_shares_count_only_the_trials_that_offered_them():
    trials = simulate("self-other-2", subjects=3).trials
    flags = self_other_exclusions(trials, "self-other-2")
    assert list(flags.altruistic) == list(
        (trials.choice == "altruistic").groupby(trials.participant_id).sum() / 120
    )
    assert flags.equals(self_other_exclusions(trials[NEEDED], "self-other-2"))
    # Stopped early: the costly option has the most choices only because it was in both blocks.
    stopped = choosing(one=(3, 0, 0, 2, 0), two=(0, 3, 0, 2, 0)).assign(
        participant_id="1", block=[1] * 5 + [2] * 5
    )
    stopped["offered"] = [f"{KINDS[block - 1]} mutually_costly" for block in stopped.block]
    assert not self_other_exclusions(stopped, "self-other-2").exclude.item()


def test_the_flag_refuses_foreign_labels_and_other_paradigms():
    trials = choosing(one=(2, 2, 2, 2, 0))
    with pytest.raises(InputError, match="cannot be computed: the choice 'a'"):
        self_other_exclusions(trials.assign(choice=list("aabbccdd")), "self-other-4")
    with pytest.raises(InputError, match="this is prosocial"):
        self_other_exclusions(simulate("prosocial", subjects=1).trials)


def test_the_report_names_flagged_people_and_draws_the_papers_figures(tmp_path):
    trials = simulate("self-other-4", subjects=6, parameters={"beta": 4}).trials[NEEDED]
    first = trials.participant_id == "sub-001"
    favourite = trials.choice[first].mode()[0]
    trials.loc[first, "choice"] = trials.choice[first].replace({favourite: KINDS[3], KINDS[3]: favourite})
    report = report_of(trials, "self-other-4", tmp_path)
    assert "Exclusion flag: sub-001 chose the mutually costly option" in report
    assert all(
        caption in report for caption in ("Choices.", "Outcomes over a block", "Learning rates of 1q-4a1b")
    )


def test_the_report_of_a_lone_person_with_foreign_labels_says_that_there_is_no_flag(tmp_path):
    trials = simulate("self-other-2", subjects=1).trials[NEEDED]
    trials["choice"] = trials.choice.map(dict(zip(KINDS, "abcd", strict=True)))
    assert "The exclusion flag cannot be computed" in report_of(trials, "self-other-2", tmp_path)
