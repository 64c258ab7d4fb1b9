"""Whole studies in a real Chromium."""

import random
from decimal import Decimal

from online import (
    Served,
    StandInJatos,
    chromium,
    every_task,
    on_the_desktop,
    open_page,
    take_part,
    trial_tables,
)
from studies import study_of
from support import sociolab

from sociolab.protocols.log import bids
from sociolab.stimuli.layouts import SCALE_BUTTON
from sociolab.stimuli.questions import buttons
from sociolab.tasks.study.payment import pay_row
from sociolab.tasks.study.progress import Progress
from sociolab.tasks.study.quality import exclusions_of

ONLINE = """
[online]
id_parameter = "PROLIFIC_PID"
completion_code = "C0DE"
completion_url = "https://recruit.test/done?code={id}"
picture_sets = 1
"""


def test_every_task_gives_the_desktops_table_through_a_reload_a_killed_server_and_a_second_tab(tmp_path):
    study = study_of(tmp_path, every_task(tmp_path, 2, ONLINE), rehearsal=False)
    lot, asked, errors = random.Random(1), set(), []
    with Served(tmp_path) as server, chromium() as browser:
        context, link = browser.new_context(), f"{server.address}?PROLIFIC_PID=5f3abc"
        context.on("request", lambda request: asked.add(request.url.split("/")[2]))
        context.on("weberror", lambda error: errors.append(error.error))
        page = open_page(context, link)
        take_part(page, lot, lambda now: now.get("phase") == "choice")
        second = open_page(context, link)
        second.get_by_text("already open in another tab").wait_for()
        second.close()
        server.kill()
        take_part(page, lot, lambda now: now.get("phase") == "rating")
        server.start()
        take_part(page, lot, lambda now: "option1" in now.get("accepts", ()) or now.get("phase") == "ready")
        page.reload()
        assert take_part(page, lot)["state"] == "completed", page.inner_text("#notice")
        page.reload()
        page.get_by_text("C0DE").wait_for()
        assert page.get_attribute("#link", "href") == "https://recruit.test/done?code=5f3abc"
    assert not errors and asked == {f"127.0.0.1:{server.port}"}

    on_the_desktop(study, "001", tmp_path / "desktop")
    online, desktop = trial_tables(study.root), trial_tables(tmp_path / "desktop")
    assert len(online) == 7 and online == desktop
    stated = [log.earnings for log in bids.read_logs(bids.log_paths(tmp_path / "desktop"))]
    earned = {
        name: Decimal(str(own.get("self_money", own.get("total", 0))).strip("$"))
        for name, own in zip(desktop, stated, strict=True)
    }
    pay = pay_row(Progress.of(study, "001"))
    assert pay["bonus"] == earned["prosocial"] + earned["selfother4"] + earned["ultimatum"] > 0
    assert not exclusions_of(Progress.of(study, "001"))
    assert (pay["recruitment_id"], pay["standing"]) == ("5f3abc", "finished")
    assert not [file for file in study.root.rglob("*.*") if file.is_file() and b"5f3abc" in file.read_bytes()]


POINTING = """
from sociolab.protocols.protocol import Protocol
from sociolab.protocols.timing import Timing, Timings, Window
from sociolab.protocols.trials import Column, Trial
from sociolab.stimuli.layouts import option_areas
from sociolab.stimuli.screen import Sound
from sociolab.tasks.runtime import Phase, Result, Task, slide


class Times(Timing):
    choice: Window


class Rules(Protocol):
    columns = (Column("choice", "The side", present="answered"),)
    timing: Timings[Times]

    def schedule(self, participant):
        return [Trial(1, number, {}, {"a": {}, "b": {}}, ("choice",)) for number in (1, 2)]


class Pointing(Task):
    def play(self, trial, slots):
        cards = tuple(option_areas(2))
        response = yield Phase("choice", cards, slots["choice"], ("left", "right"), sound=Sound(440))
        yield Result(trial.row(response and "ab"[response.position]))
        yield Result({"amount": (yield from slide("amount", (), range(5), button="OK"))})
"""
IN_JATOS = """
visits.1 = ["about", "game"]
factors = { frame.levels = ["gain", "loss"], group = { levels = ["old", "young"], given = true } }
steps.about = { kind = "questionnaire", questions = [{ name = "town", text = "Where?", type = "text" }] }
steps.game = { kind = "task", protocol = "pointing.toml" }
online = { id_parameter = "id", completion_code = "C0DE", smallest_window = [560, 280] }
"""


def phone(browser, width, height):
    size = {"width": width, "height": height}
    return browser.new_context(viewport=size, screen=size, is_mobile=True, has_touch=True)


def test_a_phones_touches_typing_and_pauses_reach_the_data_set_through_jatos(tmp_path):
    (tmp_path / "pointing.py").write_text(POINTING)
    timing = 'timing = { behavioural.choice = "self-paced", fmri.choice = 1 }'
    (tmp_path / "pointing.toml").write_text(f'paradigm = "pointing.py"\nfinal_screen = 0.05\n{timing}')
    study = study_of(tmp_path, IN_JATOS, rehearsal=False)
    sociolab("web", tmp_path, "--jatos")
    with StandInJatos(tmp_path / "study.jzip") as jatos, chromium() as browser:
        link = f"{jatos.link}?id=4711&group=Old"
        open_page(phone(browser, 270, 500), link).get_by_text("on a computer").wait_for()
        open_page(browser.new_context(), jatos.link).get_by_text("link is incomplete").wait_for()
        page = open_page(phone(browser, 360, 780), link)
        page.get_by_text("sideways").wait_for()
        page.set_viewport_size({"width": 780, "height": 360})

        def at(phase):
            page.wait_for_selector(f"[data-state=playing] [data-phase={phase}]")
            page.wait_for_timeout(150)

        def place(x, y):
            box = page.locator("#screen").bounding_box()
            return box["width"] / 2 + x * box["height"], box["height"] * (0.5 - y)

        page.tap("#go")
        at("town")
        page.keyboard.type("Saint-")
        page.keyboard.insert_text("Étienne 😀")
        shown = page.get_attribute("#screen", "aria-label")
        assert "Where?" in shown and "spell it" not in shown  # a phone has no F and J
        done = buttons(1)[0]
        page.touchscreen.tap(*place(0, done.at[1] - done.size[1] / 2 - 0.02))  # just beside it
        at("ready")
        page.tap("[data-role=confirm]")
        at("choice")
        page.evaluate("document.exitFullscreen()")
        page.get_by_text("paused").wait_for()
        page.keyboard.press("ArrowLeft")
        page.tap("#go")
        for x, click in ((0.42, page.touchscreen.tap), (-0.42, page.mouse.click)):
            at("choice")
            if x > 0:
                click(*place(0, 0))  # between the cards
                click(*place(x, 0))
            else:
                page.click("[data-role=left]")
            at("amount")
            page.mouse.move(*place(0, -0.1))
            page.mouse.down()
            page.mouse.move(*place(x, -0.2), steps=3)
            page.mouse.up()
            click(*place(*SCALE_BUTTON.at))
        page.get_by_text("C0DE").wait_for()
        open_page(page.context, link).get_by_text("C0DE").wait_for()
        results = jatos.export(tmp_path / "results.jrzip")
    assert "4711" not in str(jatos.session)
    assert "1 people, of whom 1 finished" in sociolab("study", "import", tmp_path, results).stdout
    rows = trial_tables(study.root)["pointing"]
    assert [(row["choice"], row["amount"]) for row in rows] == [("b", "4"), ("a", "0")]
    about, game = bids.read_logs(bids.log_paths(study.root))
    assert about.memory["town"] == "Saint-Étienne 😀" and about.header["display"]["handheld"]
    assert {press["device"] for press in game.of("press")} == {"touch", "pointer", "mouse"}
    counts = {"left_full_screen": 1, "pause": 1, "resume": 1, "sound": 3}
    assert {kind: len(game.times(kind)) for kind in counts} == counts
    person = Progress.of(study, about.header["subject"])
    assert person.journal.allocation["group"] == "old" and pay_row(person)["recruitment_id"] == "4711"
    assert not exclusions_of(person)
