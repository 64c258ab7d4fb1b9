"""The commands of two pages of the manual, as they stand there, and what the pages say will come of them."""

import re
import shlex

import pandas as pd
from support import ROOT, sociolab

QUICK = ["--ess", "100"]


def follow(page, folder):
    text = (ROOT / "docs" / page).read_text("utf-8")
    for protocol in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        (folder / "short.toml").write_text(protocol, "utf-8")
    said = ""
    for command in map(shlex.split, re.findall(r"^sociolab (.*)", text, re.MULTILINE)):
        unattended = {"run": ["--autopilot", "--no-window"], "fit": QUICK, "stats": QUICK}.get(command[0], [])
        said += sociolab(*command, *unattended, cwd=folder).stdout
    assert all((folder / path).exists() for path in re.findall(r"`((?:results|data)/[\w./-]*)`", text))
    return said, pd.read_csv(folder / "results" / "effects.tsv", sep="\t").query("term != 'Intercept'")


def test_the_first_hour_finds_what_it_planted(tmp_path):
    said, effects = follow("first-hour.md", tmp_path)
    assert "Verdict: usable" in said and "80 finished, 0 excluded" in said
    effect = effects.set_index("parameter").loc["alpha_self"]
    nearer, further = sorted(abs(effect[["lower", "upper"]]))
    assert effect["lower"] * effect["upper"] > 0 and nearer < 1.5 < further


def test_the_analysts_page_gives_every_file_that_it_names(tmp_path):
    said, effects = follow("analysing.md", tmp_path)
    assert "Best model: 3a1b" in said and "Exported 24 people" in said
    assert effects.query("parameter == 'alpha_other' and term == 'drug[T.verum]'")["lower"].item() > 0
