"""The tutorial, command by command, with the console in a real browser."""

import re
import shlex

import pandas as pd
from studies import browser_page, running_console, shorten
from support import ROOT, chromium_path, sociolab

from sociolab.protocols.log import bids, read_log

COMMANDS = re.findall(r"^sociolab (.*)", (ROOT / "docs" / "tutorial.md").read_text("utf-8"), re.MULTILINE)
BOX = ["1", "2", "5", "t", "Space", "Enter", "Tab", "Enter", "Space", "Escape"]


def first_visit(page, root):
    def click(name, within=page):
        within.get_by_role("button", name=name, exact=True).click()

    def see(text):
        page.get_by_text(text).first.wait_for()

    def lean_on_the_box():
        for key in BOX:
            page.keyboard.press(key)

    dialog = page.locator("dialog")
    see("Pick a participant")
    click("Add a participant")
    click("patient")
    click("Add", dialog)
    see("state the participant's site")
    click("berlin")
    lean_on_the_box()
    click("Add", dialog)
    see("Participant BE013")
    click("Start")
    see("Give BE013 the capsule from box")
    page.get_by_label("Pulse").fill("720")
    click("Done")
    see("pulse must be a number from 30 up to 200")
    page.get_by_label("Pulse").fill("72")
    click("Done")
    click("Start")
    page.get_by_text(re.compile(r"^[1-9]\d* of \d+$")).wait_for()
    click("Pause")
    see("Paused.")
    lean_on_the_box()
    assert page.locator("img.copy").evaluate("image => image.decode().then(() => image.naturalWidth)") == 800
    page.get_by_placeholder("Write a note").fill("<b>sneezed</b>")
    click("Add note")
    see("Note: <b>sneezed</b>")
    page.reload()
    click("Stop")
    lean_on_the_box()
    click("Stop", dialog)
    see("goes on where it stopped")
    logs = [read_log(path) for path in bids.log_paths(root) if "BE013" in path.name]
    steered = [event["event"] for log in logs for event in log.of("pause", "resume", "note")]
    assert steered == ["pause", "note"]
    click("Go on")
    # On a busy computer a run may be judged late, and the console then waits for the operator.
    while True:
        see("Live")
        see("What to do next")
        if page.get_by_text("Visit 1 is over").count():
            break
        page.get_by_role("button", name=re.compile("^Start")).click()
    see("should come 7 day(s) later")
    click("Close the console")
    see("The console is closed")


def test_from_a_new_study_to_its_effects(tmp_path, screen):
    chromium_path()
    study, said = tmp_path / "trial", {}
    for command in map(shlex.split, COMMANDS):
        if command[0] == "console":
            shorten(study, trials=4, seconds=0.05)
            with (
                running_console(study, screen, *command[2:]) as console,
                browser_page(console.address) as page,
            ):
                first_visit(page, study / "rehearsal")
        else:
            quick = ["--ess", 100] * (command[0] == "fit")
            said[command[1]] = sociolab(*command, *quick, cwd=tmp_path).stdout
    assert "25 enrolled, 24 finished" in said["status"] and re.search(r"CNY, .* EUR", said["pay"])
    assert "&lt;b&gt;sneezed" in (study / "rehearsal-status" / "status.html").read_text("utf-8")
    assert len(list((tmp_path / "shared").glob("sub-*"))) == 25
    effects = pd.read_csv(tmp_path / "results" / "effects.tsv", sep="\t")
    drug = effects[effects["term"].str.contains("verum") & ~effects["term"].str.contains(":")].set_index(
        "parameter"
    )
    assert 0 < drug.loc["alpha_other", "lower"] < 1.5 < drug.loc["alpha_other", "upper"]
    assert drug.loc["alpha_self", "lower"] < 0 < drug.loc["alpha_self", "upper"]
