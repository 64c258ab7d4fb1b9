"""Who plays: IDs that are safe in a path, and the randomness and counterbalancing that follow from them."""

import re
import zlib
from dataclasses import dataclass

import numpy as np

from .errors import InputError

MAX_SEED = 2**32 - 1


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed must be from 0 to {MAX_SEED}, got {seed}")


def bids_label(given: str, prefix: str, option: str) -> str:
    label = given.removeprefix(f"{prefix}-")
    if not re.fullmatch(r"[A-Za-z0-9]{1,40}", label):
        raise InputError(f"{option} must be 1 to 40 letters (A-Z) and digits, as BIDS asks; got {given!r}")
    return label


def plain_id(label: str) -> str:
    """The same for IDs that people would take for one, such as P07 and p7."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", label.lower().removeprefix("sub-"))


@dataclass(frozen=True)
class Participant:
    """One person in one session.

    Attributes
    ----------
    seed
        Fixes the whole session's schedule. `Participant.named` derives it from the IDs.
    counterbalance
        The counterbalancing number, where one was assigned.
    """

    subject: str
    session: str | None
    seed: int
    counterbalance: int | None = None

    @classmethod
    def named(
        cls,
        subject: str,
        session: str | None = None,
        seed: int | None = None,
        counterbalance: int | None = None,
    ) -> "Participant":
        subject = bids_label(subject, "sub", "--subject")
        session = None if session is None else bids_label(session, "ses", "--session")
        if seed is None:
            seed = zlib.crc32(f"{subject}/{session}".encode())
        check_seed(seed)
        return cls(subject, session, seed, counterbalance)

    @property
    def id(self) -> str:
        return f"sub-{self.subject}"

    @property
    def number(self) -> int:
        """For counterbalancing: as assigned, or else such that P07S1 and P08S1 get consecutive numbers."""
        if self.counterbalance is not None:
            return self.counterbalance
        # Any group of digits may be the one that counts up. A long one is a count joined to a date or site.
        groups = re.findall(r"\d+", self.subject)
        parts = [
            part
            for group in groups
            for part in ([group] if len(group) < 5 else re.findall(r"\d\d?(?=(?:\d\d)*$)", group))
        ]
        return sum(map(int, parts)) if parts else last_number_in(self.subject)

    @property
    def session_number(self) -> int:
        return 1 if self.session is None else last_number_in(self.session)

    def random(self, *purpose: str | int) -> np.random.Generator:
        """A stream of its own for each purpose, so that changing one part of a design moves no other."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])


def cohort(size: int, seed: int) -> list[Participant]:
    """Simulated people, numbered from 001. With the same seed, a larger cohort begins with the smaller."""
    seeds = np.random.SeedSequence(seed).generate_state(size).tolist()
    return [Participant.named(f"{number:03}", seed=own) for number, own in enumerate(seeds, start=1)]


def last_number_in(label: str) -> int:
    digits = re.findall(r"\d+", label)
    return int(digits[-1]) if digits else sum(label.upper().encode())
