"""What other equipment is told at a flip: event markers, the sync pattern and the photodiode patch."""

from ...hardware.rig import Rig
from ...protocols.log.sync import sync_gaps
from ...protocols.log.writer import LogWriter
from ...protocols.protocol import Protocol
from ...protocols.trials import Row
from .interfaces import Inputs

FLASH_SECONDS = 0.05


class Signals:
    """`known` holds the trial's columns so far, which a protocol's markers may add to a phase's code."""

    def __init__(
        self, rig: Rig, devices: Inputs, log: LogWriter, protocol: Protocol, recording_id: str
    ) -> None:
        self._devices, self._log = devices, log
        self._markers, self._codes = protocol.markers, protocol.marker_codes
        self.known: Row = {}
        self._patch_shows = rig.photodiode.shows if rig.photodiode else None
        self._marks = rig.has_markers or self._patch_shows == "events"
        self._gaps = sync_gaps(recording_id)
        self.next_sync = float("-inf" if rig.has_sync or self._patch_shows == "sync" else "inf")
        self._sync_due = False
        self._lit_until = float("-inf")

    def before_flip(self, due: float, onset: bool) -> bool:
        """Whether the patch is lit in the frame that is due."""
        self._sync_due = due >= self.next_sync
        if (onset and self._patch_shows == "events") or (self._sync_due and self._patch_shows == "sync"):
            self._lit_until = due + FLASH_SECONDS
        return due < self._lit_until

    def after_flip(self, time: float, phase: str | None) -> None:
        """Lines first and the log second, since only the lines are in a hurry."""
        if phase in self._markers:
            phase = self._markers[phase].label(phase, self.known)
        code = self._codes.get(phase, self._codes["other"]) if phase and self._marks else None
        if phase and code:
            self._devices.mark(code, phase, time)
        if self._sync_due:
            self._devices.sync(time)
            self._log.write("sync", time)
            self.next_sync = time + next(self._gaps)
        if code:
            self._log.write("marker", time, code=code, label=phase)
