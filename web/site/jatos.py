"""A site as an archive that JATOS imports: one .jas file of version 3, and one folder of assets."""

import html
import json
import re
import uuid
import zipfile
from pathlib import Path

from ...protocols.errors import InputError
from ...protocols.study.online import for_visit
from ...protocols.study.study import Study
from ...protocols.tsv import refuse_existing
from .build import completion_code, secret_of, site_files, words_of

END_PAGE = """<!doctype html>
<html lang="{language}"><meta charset="utf-8"><title>{name}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<body style="font: 1.2rem sans-serif; text-align: center; margin: 4rem">
<p>{done}</p><p>{label}</p><h1>{code}</h1>
</body></html>
"""


def write_archive(study: Study, path: Path) -> None:
    refuse_existing(path)
    visit, *later = study.file.visits
    if later:
        raise InputError(f"{study.path}: JATOS can host a study of one visit; `sociolab serve` hosts any")
    words, folder = words_of(study), f"sociolab_{secret_of(study, 'folder')[:8]}"
    fields = {"name": study.file.name, "done": words["done"], "label": words["code"]}
    fields |= {"language": study.file.language, "code": completion_code(study, visit)}
    end_page = END_PAGE.format(**{name: html.escape(text) for name, text in fields.items()})
    properties = _properties(study, folder, visit)
    files = site_files(study, "jatos") | {"endPage.html": end_page.encode()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{folder}.jas", json.dumps({"version": "3", "data": properties}))
        for name, content in files.items():
            archive.writestr(f"{folder}/{name}", content)


def _properties(study: Study, folder: str, visit: str) -> dict[str, object]:
    def lasting(part: str) -> str:
        """So that importing a new archive updates the study, and keeps its results."""
        return str(uuid.UUID(secret_of(study, part)[:32], version=4))

    online = study.file.online
    link = for_visit(online.completion_url, visit)
    if link and "{id}" in link and not online.id_parameter:
        raise InputError(f"{study.path}: online.id_parameter: JATOS needs it, to fill in the link's {{id}}")
    title = " ".join(re.sub(r"[<>&]", " ", study.file.name).split())  # JATOS refuses what looks like HTML
    component = {"title": "Study", "htmlFilePath": "index.html", "reloadable": True, "active": True}
    # A general single link could not be opened again after a closed tab. The page itself keeps people from
    # recording twice.
    batch = {"title": "Default", "active": True, "allowedWorkerTypes": ["Jatos", "GeneralMultiple"]}
    return {
        "uuid": lasting("study"),
        "title": title or "Study",
        "description": "Built with sociolab",
        "active": True,
        "groupStudy": False,
        "linearStudy": False,
        "dirName": folder,
        "endRedirectUrl": link and link.replace("{id}", f"[{online.id_parameter}]"),
        "componentList": [{"uuid": lasting("component"), **component}],
        "batchList": [{"uuid": lasting("batch"), **batch}],
    }
