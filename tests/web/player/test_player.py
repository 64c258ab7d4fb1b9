"""Whole studies in a real Chromium."""

import random
from decimal import Decimal

from online import Served, chromium, every_task, on_the_desktop, open_page, take_part, trial_tables
from studies import study_of

from sociolab.protocols.log import bids
from sociolab.tasks.study.payment import pay_row
from sociolab.tasks.study.progress import Progress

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
    assert len(online) == 6 and online == desktop
    stated = [log.earnings for log in bids.read_logs(bids.log_paths(tmp_path / "desktop"))]
    earned = {
        name: Decimal(str(own.get("self_money", own.get("total", 0))).strip("$"))
        for name, own in zip(desktop, stated, strict=True)
    }
    pay = pay_row(Progress.of(study, "001"))
    assert pay["bonus"] == earned["prosocial"] + earned["selfother4"] + earned["ultimatum"] > 0
    assert (pay["recruitment_id"], pay["standing"]) == ("5f3abc", "finished")
    assert not [file for file in study.root.rglob("*.*") if file.is_file() and b"5f3abc" in file.read_bytes()]
