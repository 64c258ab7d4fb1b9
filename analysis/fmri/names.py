"""BIDS names: whose run a file is, and which runs a user means by `sub-03_run-02`."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...protocols.errors import InputError

ACQUISITION = ("acq", "ce", "rec", "dir", "run", "echo", "part")


def entities(name: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)", name))


def plain(label: str) -> str:
    """Labels are compared without case or leading zeros: ses-01 is ses-1."""
    return label.lstrip("0") or "0" if label.isdecimal() else label.lower()


def acquisition(name: str) -> dict[str, str]:
    """The entities that tell one session's series of a task apart, such as dir and run."""
    return {key: value for key, value in entities(name).items() if key in ACQUISITION}


def spelt(found: Mapping[str, str]) -> str:
    return "_".join(f"{key}-{value}" for key, value in found.items())


class RunKey(NamedTuple):
    """`session` is empty in a study without sessions. A lone run with no number is run 1."""

    subject: str
    session: str
    number: int

    @classmethod
    def of(cls, name: str) -> "RunKey":
        found = entities(name)
        if "sub" not in found or not found.get("run", "1").isdecimal():
            raise InputError(f"{name} is no BIDS name: it needs sub-, and a number after any run-")
        return cls(found["sub"], found.get("ses", ""), int(found.get("run", 1)))

    @property
    def person(self) -> str:
        return f"sub-{self.subject}"

    @property
    def visit(self) -> str:
        return f"{self.person}_ses-{self.session}" if self.session else self.person

    def __str__(self) -> str:
        return f"{self.visit}_run-{self.number:02d}"

    def matches(self, selector: str) -> bool:
        found = entities(selector)
        if len(found) != len(selector.split("_")) or not set(found) <= {"sub", "ses", "run"}:
            raise InputError(f"{selector!r} names no runs: write it as sub-03, ses-2 or sub-03_run-02")
        own = {"sub": self.subject, "ses": self.session, "run": str(self.number)}
        return all(own[key] == (value.lstrip("0") if key == "run" else value) for key, value in found.items())


def chosen(keys: Collection[RunKey], only: Sequence[str], skip: Sequence[str]) -> list[RunKey]:
    """In order. A selector that matches nothing is an error, since it is probably mistyped."""
    for selector in (*only, *skip):
        if not any(key.matches(selector) for key in keys):
            raise InputError(f"{selector} is none of the runs that count, such as {min(keys)}")
    kept = [
        key for key in keys if (not only or any(map(key.matches, only))) and not any(map(key.matches, skip))
    ]
    if not kept:
        raise InputError("--skip leaves no run")
    return sorted(kept)
