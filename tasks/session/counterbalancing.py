"""Giving each participant a counterbalancing number that keeps the study even, whatever the IDs are like."""

from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from ...protocols.errors import InputError
from ...protocols.log.inventory import list_files
from ...protocols.log.names import RecordingKey
from ...protocols.log.reader import Event, read_header
from ...protocols.participant import Participant, last_number_in

ROUND = 12  # holds whole rounds of 2, 3, 4 and 6 orders


def recorded_number(header: Event) -> int:
    """The first release logged none, and took the ID's last digits."""
    return int(header.get("counterbalance", last_number_in(header.get("recorded_as") or header["subject"])))


def assign_number(root: Path, task: str, person: Participant, simulated: bool) -> int:
    """The number of the person's other sessions; or the ID's own, unless its place in the round is taken."""
    numbers: dict[str, int] = {}
    for file in list_files(root / "sourcedata", []).logs:
        key = RecordingKey.named(file)
        if key.task == task.lower() and key.subject not in numbers:
            with suppress(InputError):
                if (header := read_header(file))["simulated"] == simulated:
                    numbers[key.subject] = recorded_number(header)
    if person.subject.lower() in numbers:
        return numbers[person.subject.lower()]
    uses = Counter(number % ROUND for number in numbers.values())
    fewest = min(uses[place] for place in range(ROUND))
    if uses[person.number % ROUND] == fewest:
        return person.number
    taken = set(numbers.values())
    return next(n for n in count(person.number) if uses[n % ROUND] == fewest and n not in taken)
