import re

import pytest
from support import sociolab
from virtual import play, rig_with, short_prosocial

from sociolab.protocols.catalogue import built_in_protocols, load_protocol
from sociolab.protocols.errors import InputError
from sociolab.protocols.language import leaves, shipped_languages, untranslated
from sociolab.protocols.protocol import Text
from sociolab.protocols.tables import read_trials
from sociolab.tasks.session.text_checks import check_texts


@pytest.mark.parametrize("language", shipped_languages())
@pytest.mark.parametrize("name", built_in_protocols())
def test_every_text_is_translated_keeps_its_fields_and_fits(tmp_path, name, language):
    (tmp_path / "own.toml").write_text(f'extends = "{name}"\nlanguage = "{language}"')
    protocol = load_protocol(tmp_path / "own.toml")
    assert untranslated(protocol) == untranslated(protocol, Text.model_fields) == []
    texts = dict(leaves(protocol.text.model_dump()))
    for key, english in leaves(load_protocol(name).text.model_dump()):
        assert set(re.findall(r"\{\w+\}", texts[key])) == set(re.findall(r"\{\w+\}", english)), key
    assert set(getattr(protocol, "foods", ())) <= set(getattr(protocol.text, "foods", ()))
    check_texts(protocol, rig_with())


def test_a_labs_own_words_stand_and_the_rest_is_translated_or_reported(tmp_path):
    file = tmp_path / "own.toml"
    sociolab("protocol", "new", file, "--from", "prosocial")
    text = file.read_text("utf-8").replace('"Too slow"', '"Schneller!"')
    file.write_text(f'language = "de"\n{text}', "utf-8")
    assert (load_protocol(file).text.too_slow, load_protocol(file).text.thanks) == (
        "Schneller!",
        "Vielen Dank!",
    )
    file.write_text(f'language = "nl"\n{text}', "utf-8")
    said = sociolab(
        "run", file, "--subject", 1, "--autopilot", "--no-window", "--max-trials", 1, cwd=tmp_path
    ).stdout
    assert "Not translated into nl: " in said and "text.thanks" in said and "text.too_slow" not in said


def test_recordings_of_two_protocol_files_pool_if_only_their_wording_differs(tmp_path):
    def variant(name, **changes):
        return short_prosocial(**changes).model_copy(update={"name": name})

    play(tmp_path, variant("en"), subject="1")
    play(tmp_path, variant("de", text={"recipients": {"other": "Jürgen"}}), subject="2")
    table = read_trials(tmp_path)
    assert table.trials.groupby("variant")["participant_id"].first().to_dict() == {
        "de": "sub-2",
        "en": "sub-1",
    }
    assert len(table.trials) == 24 and "pooled" in table.notes[0]
    play(tmp_path, variant("hard", reward_probability=0.5), subject="3")
    with pytest.raises(InputError, match="name the protocol of one"):
        read_trials(tmp_path)
