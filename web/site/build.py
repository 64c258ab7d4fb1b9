"""A study as a folder of static files."""

import hashlib
import html
import json
import re
import secrets
import shutil
import sys
import tempfile
import zipfile
from mimetypes import guess_type
from pathlib import Path
from typing import Any, Literal

from ...hardware.lines import KEYBOARD
from ...protocols.errors import InputError
from ...protocols.scripts import is_script
from ...protocols.settings import one_of, read_toml
from ...protocols.study.online import EVERY_VISIT, for_visit
from ...protocols.study.study import Study
from ...protocols.tsv import replace_file
from ...stimuli.screen import BACKGROUND
from ...tasks.study.checks import check_playable
from ...tasks.study.rooms import rig_of
from .bundle import HOME, lab_files, our_files, steps_of, try_bundle, write_bundle
from .pyodide import browser_python

Keeper = Literal["server", "jatos", "file"]  # who keeps the answers
PLAYER = HOME / "web" / "player"
WORDS = Path(__file__).with_name("words.toml")
RECRUITMENT_ID = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,99}$"


def online_folder(study: Study) -> Path:
    return study.private / "online"


def secret_of(study: Study, purpose: str) -> str:
    """A value that stays the same for this study, and that nobody can guess."""
    if not (path := online_folder(study) / "secret").exists():
        replace_file(path, secrets.token_hex(32))
    return hashlib.sha256(path.read_bytes() + purpose.encode()).hexdigest()


def site_id(study: Study, keeper: Keeper) -> str:
    return secret_of(study, f"site {keeper}")[:16]


def completion_code(study: Study, visit: str) -> str:
    return (
        for_visit(study.file.online.completion_code, visit) or secret_of(study, f"code {visit}")[:8].upper()
    )


def site_files(study: Study, keeper: Keeper) -> dict[str, bytes]:
    """Every file of the site, by its path."""
    _check_suitable(study)
    python, built = browser_python(), _built(study)
    files = {file.relative_to(built).as_posix(): file for file in sorted(built.rglob("*")) if file.is_file()}
    files |= {f"python/{file.name}": file for file in sorted(python.iterdir())}
    files |= {file.name: file for file in sorted(PLAYER.iterdir()) if file.suffix in (".js", ".css")}
    contents = {name: file.read_bytes() for name, file in files.items()}
    return {"index.html": _page(study, keeper).encode(), **contents}


def words_of(study: Study) -> dict[str, str]:
    text, shipped = study.file.online.text, read_toml(WORDS)
    return {**dict(text), **shipped.get(study.file.language, {}), **text.model_dump(exclude_unset=True)}


def online_warnings(study: Study) -> list[str]:
    language, text = study.file.language, study.file.online.text
    known = language == "en" or language in read_toml(WORDS)
    lacking = [] if known else [name for name, _ in text if name not in text.model_fields_set]
    return [f"Not translated into {language}, in online.text: {', '.join(lacking)}."] if lacking else []


def _check_suitable(study: Study) -> None:
    for step, _ in steps_of(study).values():
        rig, where = rig_of(step), f"{study.path}: steps.{step.name} cannot run online"
        if step.settings.kind == "operator":
            raise InputError(f"{where}, where there is no operator: take it out of the visit")
        plain = all(name == KEYBOARD == own.device for name, own in rig.connections().items())
        if not plain or rig.photodiode or rig.display.mirror != "none":
            raise InputError(
                f'{where} with the rig {rig.name}: use one with only a keyboard, as rig = "laptop"'
            )
    for key in ("completion_code", "completion_url"):
        for visit in getattr(study.file.online, key).keys() - {EVERY_VISIT, *study.file.visits}:
            advice = one_of(visit, study.file.visits)
            raise InputError(f"{study.path}: online.{key}: there is no visit {visit}; {advice}")


def _built(study: Study) -> Path:
    """The slow parts are kept until something that they depend on changes, so a server restarts at once."""
    folder = online_folder(study) / f"site-{_stamp(study)}"
    if not folder.exists():
        print("Building the site, which can take a minute.", file=sys.stderr)
        check_playable(study, {})
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            bundle, site = Path(scratch).resolve() / "bundle", Path(scratch) / "site"
            site.mkdir()
            headers = write_bundle(study, bundle, site)
            try_bundle(study, bundle)
            with zipfile.ZipFile(site / "study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for file in sorted(bundle.rglob("*")):
                    archive.write(file, file.relative_to(bundle))
            # Kept for good: someone may still be playing an earlier edition of a step.
            for edition, header in headers.items():
                replace_file(folder.parent / "editions" / f"{edition}.json", json.dumps(header))
            for old in folder.parent.glob("site-*"):
                shutil.rmtree(old)
            site.rename(folder)
    return folder


def _stamp(study: Study) -> str:
    steps = [(step, visits) for step, visits in steps_of(study).values()]
    files = [*our_files(study), *lab_files(study), *Path(__file__).parent.glob("*.py")]
    for step, _ in steps:
        if is_script(step.protocol.paradigm):  # its sounds and pictures
            beside = Path(step.protocol.paradigm).parent
            found = (file for depth in ("*.*", "*/*.*") for file in beside.glob(depth))
            files += sorted(f for f in found if (guess_type(f)[0] or "").startswith(("audio", "image")))
        files += [*filter(None, [step.protocol.font])]
        files += sorted(step.protocol.images.rglob("*")) if step.protocol.images else []
    described = [
        [(s.name, visits, repr(s.settings), repr(s.protocol), repr(rig_of(s))) for s, visits in steps],
        [study.file.factors, study.file.online.picture_sets],
        [(variant.levels, variant.file.visits) for variant in study.variants],
        [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files],
    ]
    return hashlib.sha256(repr(described).encode(errors="replace")).hexdigest()[:16]


def _page(study: Study, keeper: Keeper) -> str:
    file, words = study.file, words_of(study)
    full_screen = any(rig_of(step).display.fullscreen for step, _ in steps_of(study).values())
    settings: dict[str, Any] = {
        "keeper": keeper,
        "site": site_id(study, keeper),
        "words": words,
        "idParameters": file.online.id_parameters,
        "idRequired": file.online.id_parameter is not None,
        "idPattern": RECRUITMENT_ID,
        "given": {name: factor.labels for name, factor in file.factors.items() if factor.given},
        "firstVisit": next(iter(file.visits)),
        "prefix": file.prefix,
        "abandonMinutes": file.online.abandon_minutes,
        "maxParticipants": file.online.max_participants,
        "smallestWindow": file.online.smallest_window,
        "fullScreen": full_screen,
        "background": BACKGROUND,
    }
    welcome = [
        words["welcome"],
        *[words["full_screen"]] * full_screen,
        *[words["preview"]] * (keeper == "file"),
    ]
    fields = {
        **{name: html.escape(words[name]) for name in ("loading", "old_browser")},
        "language": file.language,
        "name": html.escape(file.name),
        "welcome": html.escape("\n\n".join(welcome)),
        "settings": json.dumps(settings).replace("<", "\\u003c"),
        "jatos": '<script src="jatos.js"></script>' * (keeper == "jatos"),
    }
    return re.sub(
        r"\{\{(\w+)\}\}", lambda found: fields[found[1]], (PLAYER / "index.html").read_text("utf-8")
    )
