import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
if "PYTEST_XDIST_WORKER" in os.environ:  # the other cores are taken, so threads and workers would only wait
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through every library that the tests import
    gc.set_threshold(10_000)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"nothing may skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference_data():
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SOCIOLAB_REFERENCE_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip("the papers' data are absent: set SOCIOLAB_REFERENCE_DATA")
    return folder


@pytest.fixture
def screen():
    """The environment for a child process that opens its window on an Xvfb of its own."""
    from support import virtual_screen

    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("window tests need Xvfb and xdotool")
    with virtual_screen() as environment:
        yield environment
