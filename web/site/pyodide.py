"""Python for the browser. It is fetched once, with npm and pip, and kept in the user's cache."""

import gzip
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from ...protocols.errors import InputError

VERSION = "314.0.8"
TARGET = ["--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14"]
SHA256 = {
    "pyodide": "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    "annotated-types==0.9.0": "aaec44242fa1ca64010f6ee8b9f5c19108ad9d0ffed1bdf51a6676c639261ed0",
    "lazy-loader==0.6": "77253be3391b06124a0e16105bd663b6c54470af1a9ca8e1cf026f38d58ed056",
    "numpy==2.6.0": "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    "pydantic==2.14.4": "653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc",
    "pydantic-core==2.50.5": "b2910ec0fa5aeb9bef70156f2b79f4783978fdcfaa7b2f1b5d1814458d2e79a1",
    "typing-extensions==4.16.0": "481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8",
    "typing-inspection==0.4.5": "bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39",
}
WHEELS = [name for name in SHA256 if "==" in name]
LIBRARIES = {wheel.partition("==")[0].replace("-", "_") for wheel in WHEELS}
# Not every host knows that .mjs is JavaScript, or compresses what it sends.
CORE = {
    "pyodide.mjs": "pyodide.js",
    "pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide.asm.wasm": "pyodide.asm.wasm.packed",
    "python_stdlib.zip": "python_stdlib.zip",
    "pyodide-lock.json": "pyodide-lock.json",
}
UNUSED = re.compile(
    r"/tests/|_tests\.cpython|^numpy/(f2py|_core/(lib|include)|random/(lib|_ex))|^pydantic/v1/|\.(pyi|pxd)$"
)


def browser_python() -> Path:
    """The folder with Pyodide's own files, and the libraries as `libraries.zip`."""
    stamp = hashlib.sha256(repr([SHA256, CORE, UNUSED.pattern]).encode()).hexdigest()[:8]
    folder = user_cache_path("sociolab") / f"pyodide-{VERSION}-{stamp}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _unpack(_download(Path(scratch)), Path(scratch) / "ready").rename(folder)
    return folder


def _download(folder: Path) -> list[Path]:
    if (npm := shutil.which("npm")) is None:
        raise InputError("the first site needs npm, which fetches Pyodide: install Node.js, which brings it")
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", *TARGET]
    # With no connection, each would otherwise go on trying for minutes.
    for command in ([npm, "pack", "--fetch-retries=0", f"pyodide@{VERSION}"], [*pip, "--retries=1", *WHEELS]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise InputError(f"the first site needs the internet, to fetch Pyodide:\n{done.stderr[-600:]}")
    files = sorted(folder.iterdir())
    if {hashlib.sha256(file.read_bytes()).hexdigest() for file in files} != set(SHA256.values()):
        raise InputError("what was fetched for the browser is not what sociolab was tested with; try again")
    return files


def _unpack(files: list[Path], folder: Path) -> Path:
    folder.mkdir()
    with tarfile.open(next(file for file in files if file.suffix == ".tgz")) as archive:
        for name, ours in CORE.items():
            member = archive.extractfile(f"package/{name}")
            assert member
            content = member.read()
            (folder / ours).write_bytes(gzip.compress(content) if ours.endswith(".packed") else content)
    with zipfile.ZipFile(folder / "libraries.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as libraries:
        for name, content in (found for file in files if file.suffix == ".whl" for found in _used(file)):
            libraries.writestr(name, content)
    return folder


def _used(wheel: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if not (UNUSED.search(name) or name.endswith("/")):
                yield name, archive.read(name)


if __name__ == "__main__":
    print(browser_python())
