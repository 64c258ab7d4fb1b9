"""The manual's links lead somewhere, and the command's own help is whole."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest
from support import sociolab

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
PAGES += sorted((ROOT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link or picture."""
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_and_picture_is_linked_to():
    linked = {target for page in PAGES for target, _ in links(page)}
    assert not {*PAGES[1:], *(ROOT / "docs" / "images").iterdir()} - linked


def test_the_site_lists_every_page():
    listed = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert {ROOT / name for name in listed} == set(PAGES), "add a new page to nav in mkdocs.yml"


def test_the_citation_has_this_version():
    assert f"\nversion: {version('sociolab')}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("group", ["", "glm", "rig", "study", "voltammetry"])
def test_no_command_summary_is_cut_off(group):
    summaries = sociolab(*group.split(), "--help").stdout.partition("Commands:")[2]
    assert summaries and "..." not in summaries
