"""A file on the desktop that opens a study's console."""

import re
import shlex
import sys
from pathlib import Path

from platformdirs import user_desktop_path

from ...protocols.study.study import Study
from ...protocols.tsv import replace_file


def create_shortcut(study: Study) -> Path:
    command = [sys.executable, "-P", "-c", "from sociolab.cli import main; main()", "console"]
    command += [str(study.path.resolve()), *["--rehearsal"] * study.rehearsal]
    name = " ".join(re.findall(r"[\w-]+", f"{study.file.name[:60]}{' rehearsal' * study.rehearsal} console"))
    suffix, text = shortcut_text(sys.platform, name, command)
    path = user_desktop_path() / f"{name}{suffix}"
    replace_file(path, text)
    path.chmod(0o755)
    return path


def shortcut_text(platform: str, name: str, command: list[str]) -> tuple[str, str]:
    """The suffix and the content. Each shows a terminal, which stays if there is an error to read."""
    if platform == "win32":
        quoted = " ".join('"' + part.replace("%", "%%") + '"' for part in command)
        return ".cmd", f"@echo off\r\nchcp 65001 >nul\r\n{quoted} || pause\r\n"
    script = f"{shlex.join(command)} || read _"
    if platform == "darwin":
        return ".command", f"#!/bin/sh\n{script}\n"
    # The desktop entry's own quoting, inside the escapes of its strings.
    quoted = (
        re.sub(r'["`$\\]', r"\\\g<0>", script).replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")
    )
    return (
        ".desktop",
        f'[Desktop Entry]\nType=Application\nName={name}\nExec=sh -c "{quoted}"\nTerminal=true\n',
    )
