"""Playing a bundle unseen, with only what a browser has, to find what would fail there."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from .boot import boot

PERIOD = 0.25  # long frames, since nobody watches
MOST_FRAMES = 200_000  # the autopilot may never pass a lab's quiz


def play_stage(player: Any, period: float = PERIOD) -> Iterator[dict[str, Any]]:
    """The orders that a page would get."""
    player.launch(0.0, json.dumps({"refresh_rate": 1 / period, "size": [1280, 720]}))
    for frame in range(MOST_FRAMES):
        if orders := json.loads(player.frame(frame * period, frame * period, "") or "{}"):
            yield orders
            if orders.get("over"):
                return


def first_fault(bundle: str, seats: list[dict[str, Any]]) -> str:
    player = boot(bundle)
    from ...protocols.scripts import explain_script_error
    from ...tasks.session.planning import session_logs
    from ...tasks.study.replay import replay

    player.choices = {}
    for seat in seats:
        where = "the study"
        try:
            player.begin(json.dumps(seat), "{}")
            while "ended" not in json.loads(player.next_stage()):
                stage = player.stage
                where = f"steps.{stage.step.name}"
                if not list(play_stage(player))[-1].get("over"):
                    break
                logs = session_logs(player.study.root, stage.step.protocol, player.person)
                if stage.run and replay(logs, stage.step.protocol).doubt:
                    return (
                        f"{where}: the same presses give other results each time, so no bonus could be "
                        "checked: draw lots with self.participant.random(...)"
                    )
        except Exception as error:
            return f"{where}: {explain_script_error(error) or error}"
    return ""


def main() -> None:
    sys.exit(first_fault(sys.argv[1], json.load(sys.stdin)) or None)
