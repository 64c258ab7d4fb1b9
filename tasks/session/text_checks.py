"""Finding unreadable text and missing files, by playing the session unseen before it begins."""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...hardware.clock import VirtualClock
from ...hardware.rig import Rig
from ...protocols.errors import InputError
from ...protocols.protocol import Protocol
from ...stimuli.screen import Item, Movie, Screen, Sound, Stimulus, Text
from ..runtime.controls import Aborted
from ..runtime.interfaces import VirtualDevices, VirtualDisplay
from ..runtime.plan import RunPlan
from ..runtime.rigs import load_rig
from .launch import Launch, folder_of
from .planning import Request, plan_run

MOST_SCREENS = 50_000  # the autopilot may never pass a lab's quiz
Found = dict[Item | Sound, None]


class ItemCollector(VirtualDisplay):
    def __init__(self, clock: VirtualClock, items: Found) -> None:
        super().__init__(clock)
        self._items, self._screens = items, 0

    def prepare(self, items: Iterable[Item | Sound]) -> None:
        self._items.update(dict.fromkeys(items))

    def show(self, screen: Screen) -> None:
        self.prepare(screen)

    def flip(self, patch_lit: bool = False) -> float:
        self._screens += 1
        if self._screens > MOST_SCREENS:
            raise Aborted
        return super().flip(patch_lit)


def check_texts(protocol: Protocol, rig: Rig, plan: RunPlan | None = None) -> None:
    """The screens of this launch and, before a session's first, those of a whole session on a laptop."""
    from ...stimuli.typesetting import check_glyphs, check_legible

    check_glyphs(str(protocol.text.model_dump()), protocol.font)
    items = _items_of(protocol, rig, plan) if plan else {}
    if plan is None or (plan.opening and (plan.mode == "fmri" or not plan.run_trials)):
        whole = plan_run(protocol, Request("1"), "behavioural", True, [])
        items |= _items_of(protocol, load_rig("laptop"), whole)
    check_legible([item for item in items if isinstance(item, Text)], protocol.font)
    for item in items:
        if isinstance(item, Movie | Sound):
            from ...stimuli.media import check_media

            check_media(item, folder_of(protocol))
        elif isinstance(item, Stimulus):
            for path in (path for path in item.files(folder_of(protocol)).values() if not path.is_file()):
                raise InputError(f"{item}: there is no file {path}")


def _items_of(protocol: Protocol, rig: Rig, plan: RunPlan) -> Found:
    clock, items = VirtualClock(), Found()
    # Other faults are for the launch itself to report: a script may well fail only for the autopilot.
    with suppress(Exception), tempfile.TemporaryDirectory() as folder:
        launch = Launch(protocol, rig, plan, Path(folder), choices={})
        launch.record(clock, ItemCollector(clock, items), VirtualDevices(rig, clock), durable=False)
    return items
