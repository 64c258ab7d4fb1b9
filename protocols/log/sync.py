"""The sync pattern: pulses so irregular that a stretch of them names its recording and its place in it."""

import random
from collections.abc import Iterator

SHORTEST_GAP, LONGEST_GAP = 0.5, 1.5


def sync_gaps(recording_id: str) -> Iterator[float]:
    """Seconds from each pulse to the next. They follow from the recording, never from the task's seed."""
    generator = random.Random(recording_id)
    while True:
        yield generator.uniform(SHORTEST_GAP, LONGEST_GAP)
