import re

import pytest
from studies import CONSENT, SHORT_TASK, study_of

from sociolab.protocols.errors import InputError
from sociolab.protocols.study.templates import start_study, template_names
from sociolab.tasks.study.checks import check_playable, open_study
from sociolab.tasks.study.enrolment import enrol

GOOD = f"""
visits = {{ 1 = ["consent", "game"], 2 = ["game"] }}
factors.site = {{ levels = ["here", "there"], given = true }}
factors.drug = {{ codes = ["A", "B"], within = true }}
{CONSENT}{SHORT_TASK}"""
ASKING = '[steps.ask]\nkind = "questionnaire"\nquestions = [{ name = "%s", text = "Well?", %s }]\n'


@pytest.mark.parametrize("name", template_names())
def test_each_built_in_study_can_be_played_and_is_fully_translated(tmp_path, name):
    start_study(tmp_path, name)
    study, warnings = open_study(tmp_path)
    check_playable(study, {})
    assert not [warning for warning in warnings if warning.startswith(("Not translated", "steps."))]
    with pytest.raises(InputError, match="exists already"):
        start_study(tmp_path, name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"consent", "game"', '"consent", "gmae"', "visits.1: there is no [steps.gmae]; did you mean 'game'"),
        ('kind = "task"', 'kind = "tsak"', "steps.game.kind: did you mean 'task'"),
        (
            "trials_per_block",
            "trails_per_block",
            "steps.game.settings: trails_per_block: unknown key; did you",
        ),
        ('"prosocial"', '"prosocail"', "steps.game.protocol: 'prosocail' is no protocol"),
        ("bonus", 'rig = "mir-forp"\nbonus', "steps.game: 'mir-forp' is no rig"),
        ("bonus", "runs = [2]\nbonus", "steps.game: runs: with the rig laptop"),
        ("self_money", "my_money", "bonus.of: the task's earnings have no 'my_money'"),
        ("visits =", 'currency = "EUX"\nvisits =', "currency: 'EUX' is no currency"),
        ("visits =", 'currency = "eur"\nvisits =', "currency: write a currency's code in capitals"),
        ('"here"', '"New York"', "factors.site.levels.1: write one word"),
        ('"A", "B"', '"A", "B", "C"', "factors.drug: 2 visit(s) cannot share 3 levels"),
        ("factors.site", "factors.choice", "factors.choice: a task has a column choice too"),
        ("bonus", 'only.site = "hear"\nbonus', "steps.game.only: site has no level 'hear'"),
        ("bonus", 'only.drug = "A"\nbonus', "drug is blinded"),
        ("I agree.", "I agree, {name}.", "steps.consent.statements: this text cannot hold {name}"),
        ("I agree.", "I agree. " * 200, "would be too small to read"),
        ("statements", "attempts = 2\nstatements", "attempts: a step of the kind consent has no such key"),
        ("$", "[variants.drug.A]\nfee = 1", "variants.drug.A: drug is blinded"),
        ("$", '[variants.site.here]\nlangauge = "de"', "variants.site.here.langauge: a variant cannot"),
        ("$", "[variants.site.there]\nsteps.game.settings.points = 0", "(with variants.site.there)"),
        (
            "$",
            SHORT_TASK.replace("game", "again") + "[variants.site.there]\nsteps.game.settings.points = 50",
            "they differ in points for the site there",
        ),
        ("$", '[steps.say]\nkind = "operator"\nscript = "Give {durg}"', "steps.say.script: no such field"),
        ("$", ASKING % ("site", 'type = "text"'), "steps.ask: factors.site has a column site too"),
        ("$", ASKING % ("x", 'anchors = ["a", "b"]'), "steps.ask: questions.1: a rating needs min, max"),
        (
            "$",
            ASKING % ("x", 'options = { en = ["0 = a", "1 = b"], de = ["a", "b"] }')
            + '[variants.site.there]\nlanguage = "de"',
            "the answers to x are one of 1, 2 in de, but one of 0, 1 in en",
        ),
    ],
)
def test_a_mistake_is_named_with_its_key_before_the_first_participant(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        study = study_of(tmp_path, GOOD + new if old == "$" else GOOD.replace(old, new, 1))
        enrol(study, None, {"site": "here"})
    assert str(error.value).startswith(str(tmp_path / "study.toml")) and message in str(error.value)
    assert not (tmp_path / "rehearsal").exists()


def test_variants_are_one_task_in_their_own_words_and_money(tmp_path):
    start_study(tmp_path, "crossover")
    study = open_study(tmp_path)[0]
    berlin, beijing = (
        study.variant({"site": site}).steps["prosocial"].protocol for site in ("berlin", "beijing")
    )
    assert berlin.task_label == beijing.task_label == "prosocial"
    assert (berlin.text.recipients.other, beijing.text.recipients.other) == ("Jürgen", "小林")
    assert "Punkte ({self_money} €)" in berlin.text.earnings and "¥{self_money}" in beijing.text.earnings


def test_whatever_is_left_untranslated_is_reported(tmp_path):
    more = """
[steps.mood]
kind = "questionnaire"
items = "mood.csv"
pages = [{ en = "Hello", zh = "你好" }, { en = "Hello", de = "Hallo" }]
[variants.site.there]
language = "de"
"""
    items = "item,text,text_de,options\n1,Well?,Gut?,1|2\n2,Ill?,,1|2"
    warnings = " ".join(study_of(tmp_path, GOOD + more, mood=items).check())
    assert re.findall(r"steps\.[\w.]+\d", warnings) == ["steps.mood.pages.1", "steps.consent.statements.1"]
    assert "mood.csv, row(s) 3." in warnings and "model-translated" in warnings
    french = " ".join(study_of(tmp_path, 'language = "fr"\n' + GOOD).check())
    assert "steps.game.settings: text.instructions.1" in french and "text.components.agree" in french
