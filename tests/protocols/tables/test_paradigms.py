"""Tables of each paradigm, from the reader to the fit."""

import numpy as np
import pandas as pd
import pytest

from sociolab.analysis import fit
from sociolab.protocols.catalogue import load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.participant import Participant
from sociolab.protocols.tables import read_trials


def played(name):
    trials = load_protocol(name).schedule(Participant.named("1"))
    rows = [trial.row(min(trial.labels)) for trial in trials]
    return pd.DataFrame(rows).assign(participant_id="1")


@pytest.mark.parametrize("name", ["prosocial", "ultimatum", "observational"])
def test_a_paradigm_is_known_by_its_columns(name):
    assert read_trials(played(name)).protocol.name == name


def test_protocols_that_share_their_columns_are_not_guessed_between():
    with pytest.raises(InputError, match=r"self-other-2 or self-other-4; .*--protocol"):
        read_trials(played("self-other-2"))


def test_a_session_that_stopped_just_after_new_options_appeared():
    table = played("self-other-2").head(41)
    table["choice"] = [
        *sorted({*played("self-other-2")["choice"]})[:2] * 20,
        max(played("self-other-2")["choice"]),
    ]
    assert read_trials(table, "self-other-2").trials["choice"].nunique() == 3


def test_a_machine_that_was_not_on_screen_cannot_be_chosen():
    table = played("observational")
    table.loc[7, "choice"] = ({*table["left"]} - {*table.loc[7, ["left", "right"]]}).pop()
    with pytest.raises(InputError, match=r"row 7: choice .* is neither"):
        read_trials(table)


def test_an_ultimatum_game_with_another_stake_and_no_partners(tmp_path):
    offers = np.arange(5, 50, 2)
    theirs = pd.DataFrame({"id": 1, "offer": offers, "resp": np.where(offers > 24, "Yes", "No")})
    text = """
        protocol = "ultimatum"
        count_trials = true
        columns = { participant_id = "id", accept = "resp" }
        values.accept = { yes = 1, no = 0 }
        fixed = { block = 1, partner = "human" }
    """
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(InputError, match="row 8: an offer of 21 cannot come from a stake of 20"):
        read_trials(theirs, columns=tmp_path / "c.toml")
    (tmp_path / "c.toml").write_text(text.replace("block = 1", "block = 1, stake = 100"))
    trials = read_trials(theirs, columns=tmp_path / "c.toml").trials
    assert trials["accept"].tolist() == (offers > 24).tolist() and set(trials["stake"]) == {100}


def test_a_three_armed_bandit_gives_back_its_learning_rate(tmp_path):
    random, rows = np.random.default_rng(0), []
    for person in range(12):
        for _ in range(6):
            values, chances = np.full(3, 0.5), random.permutation([0.2, 0.5, 0.8])
            for _ in range(25):
                arm = int(np.argmax(values / 0.2 + random.gumbel(size=3)))
                reward = int(random.random() < chances[arm])
                values[arm] += 0.3 * (reward - values[arm])
                rows.append({"participant_id": person, "choice": arm, "outcome": reward})
    (tmp_path / "c.toml").write_text(
        'protocol = "prosocial"\noptions = 3\ntrials_per_block = 25\nfixed.recipient = "self"'
    )
    estimates = fit(pd.DataFrame(rows), columns=tmp_path / "c.toml", models=["1a1b"]).parameters
    medians = estimates.groupby("parameter")["estimate"].median()
    assert medians.to_dict() == pytest.approx({"alpha": 0.3, "temperature": 0.2}, abs=0.05)
