"""The Python that a browser gets: our own code, the study's steps, and a lab's scripts."""

import ast
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import cycle, product
from pathlib import Path
from typing import Any

from ...protocols.errors import InputError
from ...protocols.log.reader import Event
from ...protocols.scripts import is_script
from ...protocols.study.assignment import cells, levels_in
from ...protocols.study.steps import StudyStep
from ...protocols.study.study import Study
from ...stimuli.typesetting import default_font
from ...tasks.study.rooms import rig_of
from .fonts import write_font
from .painting import StepSurvey
from .pyodide import LIBRARIES

HOME = Path(__file__).parents[2]
PACKAGES = ("protocols", "hardware", "stimuli", "tasks", "web/player")
FOR_SCRIPTS = ("analysis/common", "analysis/models", "analysis/paradigms", "analysis/report")
SHIPPED_SETTINGS = {"kind", "only", "runs", "minutes", "balanced"}


def steps_of(study: Study) -> dict[int, tuple[StudyStep, list[str]]]:
    """Each distinct step that someone can meet, with its visits."""
    found: dict[int, tuple[StudyStep, list[str]]] = {}
    for variant in study.variants:
        for visit, names in variant.file.visits.items():
            for step in (variant.steps[name] for name in names):
                if visit not in (visits := found.setdefault(id(step), (step, []))[1]):
                    visits.append(visit)
    return found


def our_files(study: Study) -> Iterator[Path]:
    scripted = any(is_script(step.protocol.paradigm) for step, _ in steps_of(study).values())
    yield HOME / "web" / "__init__.py"
    yield from (HOME / "analysis").glob("__init__.py*") if scripted else ()
    for package in (*PACKAGES, *(FOR_SCRIPTS if scripted else ())):
        files = sorted((HOME / package).rglob("*"))
        yield from (f for f in files if f.suffix in (".py", ".pyi", ".toml") and f.parent.name != "starters")


def lab_files(study: Study) -> dict[Path, str]:
    """A lab's scripts and what they read, with their places in the bundle."""
    home = study.path.parent.resolve()
    files = [Path(step.protocol.paradigm) for step, _ in steps_of(study).values()]
    places = {}
    for script in (file for file in files if is_script(file.name)):
        outside = f"{hashlib.sha256(bytes(script)).hexdigest()[:8]}/{script.name}"
        places[script] = (
            f"lab/{script.relative_to(home).as_posix() if script.is_relative_to(home) else outside}"
        )
    for name in study.file.online.files:
        path = (home / name).resolve()
        if not (path.is_file() and path.is_relative_to(home)):
            raise InputError(f"{study.path}: online.files: {name} is no file in the study's folder")
        if path == study.path.resolve() or path.relative_to(home).parts[0].endswith(("private", "data")):
            raise InputError(f"{study.path}: online.files: every participant could read {name}")
        places[path] = f"lab/{path.relative_to(home).as_posix()}"
    return places


def write_bundle(study: Study, folder: Path, site: Path) -> dict[str, Event]:
    """Pictures and fonts go into the site. Gives the header of each step's logs, by its edition."""
    places = lab_files(study)
    copies = {f"sociolab/{file.relative_to(HOME).as_posix()}": file for file in our_files(study)}
    for place, file in (copies | {place: file for file, place in places.items()}).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / place)
    (folder / "sociolab" / "__init__.py").touch()
    (folder / "sociolab.dist-info").mkdir()
    (folder / "sociolab.dist-info" / "METADATA").write_text(
        f"Name: sociolab\nVersion: {version('sociolab')}\n"
    )
    steps, headers = dict[int, dict[str, Any]](), {}
    letters = {letter for file in places for letter in file.read_bytes().decode(errors="ignore")}
    for key, (step, visits) in steps_of(study).items():
        try:
            survey = StepSurvey(step, visits, study.file.online.picture_sets, site)
        except InputError as error:
            raise InputError(f"{study.path}: steps.{step.name} cannot run online: {error}") from None
        steps[key] = _ship(step, survey, places, folder)
        headers[steps[key]["edition"]] = survey.header
        letters |= survey.letters | set(json.dumps(steps[key]["protocol"], ensure_ascii=False))
    fonts = {
        path: write_font(path, letters, site) for path in {f for s in steps.values() for f in s["fonts"]}
    }
    shipped = {
        "factors": {name: factor.model_dump() for name, factor in study.file.factors.items()},
        "variants": [
            {
                "levels": variant.levels,
                "visits": variant.file.visits,
                "steps": {
                    name: steps[id(s)]["edition"] for name, s in variant.steps.items() if id(s) in steps
                },
            }
            for variant in study.variants
        ],
        "steps": {s["edition"]: s | {"fonts": [fonts[path] for path in s["fonts"]]} for s in steps.values()},
        "picture_sets": study.file.online.picture_sets,
        "absent": _absent_libraries(folder),
    }
    (folder / "study.json").write_text(json.dumps(shipped), "utf-8")
    return headers


def _ship(step: StudyStep, survey: StepSurvey, places: Mapping[Path, str], folder: Path) -> dict[str, Any]:
    """With no path of the lab's computer."""
    protocol = step.protocol
    settings = step.settings.model_dump(include=SHIPPED_SETTINGS)
    same = [step.name, settings, survey.header["protocol"], survey.header["rig"]]
    edition = hashlib.sha256(json.dumps(same).encode()).hexdigest()[:16]
    paths = {"font": None, "paradigm": places.get(Path(protocol.paradigm), protocol.paradigm)}
    if protocol.images:
        paths["images"] = f"images/{edition}/{protocol.images.name}"
        (folder / str(paths["images"])).mkdir(parents=True, exist_ok=True)
        for file in (file for file in protocol.images.rglob("*") if file.is_file()):
            empty = folder / str(paths["images"]) / file.relative_to(protocol.images)
            empty.parent.mkdir(parents=True, exist_ok=True)
            empty.touch()
    return {
        "name": step.name,
        "edition": edition,
        "settings": settings,
        "protocol": protocol.model_dump(mode="json") | paths,
        "rig": rig_of(step).model_dump(mode="json") | {"source": ""},
        "pictures": survey.pictures,
        "fonts": [protocol.font or default_font(bold) for bold in (False, True)],
    }


def _absent_libraries(folder: Path) -> list[str]:
    imported = set()
    for node in (node for file in folder.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.add(node.module.split(".")[0])
    present = {
        "sociolab",
        *sys.stdlib_module_names,
        *LIBRARIES,
        *(path.stem for path in folder.glob("lab/*")),
    }
    return sorted(imported - present)


def try_bundle(study: Study, folder: Path) -> None:
    """Play every step in another Python, which has only the bundle and a browser's libraries."""
    given = {name: factor.labels for name, factor in study.file.factors.items() if factor.given}
    seats, met, numbers = [], set[int](), cycle(range(101, 1000, 7))
    for cell, levels, visit in product(cells(study.file), product(*given.values()), study.file.visits):
        factors = {**dict(zip(given, levels, strict=True)), **cell}
        own = levels_in(factors, visit)
        steps = {id(step) for step in study.variant(own).steps_in(visit, own)}
        if steps - met:
            met |= steps
            seats.append(
                {"subject": str(n := next(numbers)), "visit": visit, "factors": factors, "number": n}
            )
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from sociolab.web.player.trial_run import main; main()"
    )
    command = [sys.executable, "-I", "-B", "-X", "utf8", "-c", code, str(folder)]
    done = subprocess.run(
        command, input=json.dumps(seats), cwd=folder / "sociolab", capture_output=True, encoding="utf-8"
    )
    shutil.rmtree(folder / "data", ignore_errors=True)
    if done.returncode:
        fault = done.stderr.strip().replace(str(folder / "lab"), str(study.path.parent))
        advice = ". List what your script reads in online.files" if "FileNotFoundError" in fault else ""
        raise InputError(f"{study.path} cannot run online: {fault}{advice}")
