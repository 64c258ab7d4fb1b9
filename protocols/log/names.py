"""Whose recording a file is: by what it says of itself, and by its name."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

LABEL = re.compile(r"[A-Za-z0-9]{1,60}")
_IDENTITY = {"seed": int, "run": int, "take": int, "index": int, "simulated": bool, "protocol": dict}


class RecordingKey(NamedTuple):
    """In lower case, as Windows and macOS compare names. `session` is empty if there is none."""

    subject: str
    session: str
    task: str
    number: int

    @classmethod
    def of(cls, header: Mapping[str, Any]) -> "RecordingKey":
        subject, session, task = ((header[name] or "").lower() for name in ("subject", "session", "task"))
        return cls(subject, session, task, header["index"])

    @classmethod
    def named(cls, file: Path) -> "RecordingKey":
        found = {name: label.lower() for name, label in labels_in(file.name).items()}
        run = found.get("run", "")
        subject, session, task = (found.get(name, "") for name in ("sub", "ses", "task"))
        return cls(subject, session, task, int(run) if run.isdecimal() else 0)


def labels_in(name: str) -> dict[str, str]:
    found = re.findall(r"(?<![a-z0-9])(sub|ses|task|run)-([a-z0-9]+)", name, re.IGNORECASE | re.ASCII)
    return {entity.lower(): label for entity, label in reversed(found)}


def fault_in_identity(header: Mapping[str, Any]) -> str | None:
    """For a log's header or a sidecar's summary. Labels become paths, so they must be plain."""
    for name in ("subject", "session", "task"):
        label = header.get(name, 0)
        if not (isinstance(label, str) and LABEL.fullmatch(label)) and (name, label) != ("session", None):
            return f"its {name} is not letters and digits"
    for name, kind in {**_IDENTITY, "mode": str}.items():
        if not isinstance(header.get(name), kind):
            return f"it gives no {name}"
    return None if isinstance(header["protocol"].get("paradigm"), str) else "it gives no paradigm"


def as_filed(header: dict[str, Any], file: Path) -> dict[str, Any]:
    """A file that bears another subject's ID, in a folder of that ID, was renamed on purpose."""
    label = labels_in(file.name).get("sub", "")
    renamed = label.lower() != header["subject"].lower() and LABEL.fullmatch(label)
    if renamed and f"sub-{label}" in file.absolute().parent.parts[-3:]:
        return {**header, "subject": label, "recorded_as": header["subject"]}
    return header
