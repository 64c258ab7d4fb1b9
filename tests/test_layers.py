"""What may import what, and what may know of a paradigm."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import ROOT

from sociolab.protocols.paradigm import built_in_paradigms

MAY_IMPORT = {
    "protocols": set(),
    "hardware": set(),
    "stimuli": {"protocols"},
    "tasks": {"protocols", "hardware", "stimuli"},
    "analysis": {"protocols"},
    "web": {"protocols", "hardware", "stimuli", "tasks"},
}


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["sociolab", *path.relative_to(ROOT).parts[:-1]])
        # Under its main guard, a task's script hands over to the command line like any lab's own.
        body = [
            n for n in ast.parse(path.read_bytes()).body if not ast.unparse(n).startswith("if __name__ ==")
        ]
        for node in (node for statement in body for node in ast.walk(statement)):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    ours = [(path, name) for path, name in imports_in(folder) if name.startswith("sociolab.")]
    assert ours
    assert not [found for found in ours if found[1].split(".")[1] not in {folder, *MAY_IMPORT[folder]}]


@pytest.mark.parametrize("folder", ["analysis", "protocols"])
def test_analysis_needs_no_window_or_device(folder):
    drivers = {"psychopy", "psychtoolbox", "pyglet", "serial", "pylsl", "sdl2"}
    assert not [found for found in imports_in(folder) if found[1].split(".")[0] in drivers]


def module_of(path):
    return ".".join(["sociolab", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")


SOURCES = {module_of(path): path for folder in [*MAY_IMPORT, "cli"] for path in (ROOT / folder).rglob("*.py")}


@pytest.fixture(scope="module")
def graph():
    """Each module's imports of ours, those inside functions and for type checking included."""
    graph = {module: set() for module in SOURCES}
    for folder in [*MAY_IMPORT, "cli"]:
        for path, name in imports_in(folder):
            target = name if name in SOURCES else name.rpartition(".")[0]
            if target in SOURCES and target != module_of(path):
                graph[module_of(path)].add(target)
    return graph


def test_no_modules_import_each_other_in_a_circle(graph):
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


@pytest.mark.parametrize("folder", ["analysis", "tasks"])
def test_no_packages_import_each_other_in_a_circle(graph, folder):
    packages = {}
    for module, targets in graph.items():
        own, *others = (".".join(name.split(".")[:3]) for name in (module, *targets))
        if own.startswith(f"sociolab.{folder}."):
            packages.setdefault(own, set()).update(set(others) - {own})
    assert len(list(TopologicalSorter(packages).static_order())) > 3


def test_the_report_package_knows_no_analysis(graph):
    used = {target for module in graph if ".analysis.report" in module for target in graph[module]}
    assert used and all(re.match(r"sociolab\.(protocols|analysis\.(report|common))", name) for name in used)


def test_generic_code_knows_no_paradigm(graph):
    """Voltammetry is the analysis of one paper, and the demo has to play something."""
    names = built_in_paradigms()
    own = re.compile(rf"\.paradigms\b|\.electrochemistry|cli\.demo|\.tasks\.({'|'.join(names)})$")
    for module in (module for module in graph if not own.search(module)):
        assert not [target for target in graph[module] if ".paradigms" in target], module
        nodes = ast.walk(ast.parse(SOURCES[module].read_bytes()))
        assert not {node.value for node in nodes if isinstance(node, ast.Constant)} & set(names), module


def test_a_class_name_has_one_meaning():
    classes = Counter(
        node.name
        for path in SOURCES.values()
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in classes.items() if count > 1] == ["Text"]  # labs' scripts import both


def test_nothing_beside_the_standalone_scripts_hides_a_standard_module():
    """A script's folder comes first on its path, so tasks/operator must have no __init__.py."""
    code = "import sys; sys.path.insert(0, sys.argv[1]); import operator; print(operator.add(1, 2))"
    assert subprocess.check_output([sys.executable, "-S", "-c", code, ROOT / "tasks"]).strip() == b"3"
