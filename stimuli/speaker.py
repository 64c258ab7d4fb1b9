"""Sounds through Psychtoolbox, which starts each at a given time and tells when it reached the output."""

import time
from pathlib import Path
from typing import Any

from psychtoolbox import GetSecs, PsychPortAudio

from ..protocols.errors import InputError
from .media import samples_of
from .screen import Report, Sound

PLAYBACK, MIXER = 1, 8
LOW_LATENCY_SHARED, AT_ONCE = 1, 2
MOST_SOUNDS = 1000  # Psychtoolbox has 1,024 handles
LATE = 0.05  # seconds


class Speaker:
    """One open output, with a track of its own for each sound, so that sounds can overlap.

    Parameters
    ----------
    name
        A part of the output's name. By default the system's own choice.
    """

    def __init__(self, name: str) -> None:
        PsychPortAudio("Verbosity", 0)
        outputs: list[dict[str, Any]] = []
        try:
            outputs = [device for device in PsychPortAudio("GetDevices") if device["NrOutputChannels"] >= 2]
            device = _named(name, outputs) if name else []
            self._mixer = PsychPortAudio("Open", device, PLAYBACK + MIXER, LOW_LATENCY_SHARED, [], 2)
            PsychPortAudio("Start", self._mixer, 0, 0, 1)
        except Exception as error:  # Psychtoolbox raises no class of its own
            names = ", ".join(sorted({repr(output["DeviceName"]) for output in outputs})) or "none"
            raise InputError(
                f"the sound output cannot be opened ({str(error).strip()}). Close other "
                f'programs that use it, or name one in the rig file: speaker = "NAME". Outputs here: {names}'
            ) from None
        self._rate = int(PsychPortAudio("GetStatus", self._mixer)["SampleRate"])
        self._tracks: dict[Sound, tuple[int, float]] = {}
        self._starting: dict[Sound, tuple[float, float]] = {}
        self._playing: set[Sound] = set()
        self._warned = False
        self._cut: list[Report] = []

    def prepare(self, sound: Sound, folder: Path) -> None:
        if sound in self._tracks:
            return
        if len(self._tracks) >= MOST_SOUNDS:
            raise InputError(f"a run may play {MOST_SOUNDS:,} different sounds at most; use more runs")
        samples = samples_of(sound, folder, self._rate)
        track = PsychPortAudio("OpenSlave", self._mixer, PLAYBACK, 2)
        PsychPortAudio("FillBuffer", track, samples)
        self._tracks[sound] = track, len(samples) / self._rate

    def play(self, sound: Sound, when: float) -> None:
        """Start at `when`, or as soon after it as the output can."""
        track = self._tracks[sound][0]
        self._halt(sound, wait=True)
        self._starting[sound] = when, PsychPortAudio("GetStatus", track)["StartTime"]
        self._playing.add(sound)
        PsychPortAudio("Start", track, 1, when - _clock_offset(), 0)

    def stop(self, sound: Sound) -> None:
        if sound in self._playing:
            self._playing.remove(sound)
            self._halt(sound, wait=False)

    def silence(self) -> None:
        for sound in list(self._playing):
            self.stop(sound)

    def reports(self) -> list[Report]:
        """The sounds that have been cut off or have begun since the last call."""
        reports, self._cut = self._cut, []
        for sound, (planned, before) in list(self._starting.items()):
            track, seconds = self._tracks[sound]
            if (began := PsychPortAudio("GetStatus", track)["StartTime"]) in (0, before):
                continue
            del self._starting[sound]
            began += _clock_offset()
            values = {"name": str(sound), "planned": round(planned, 6), "seconds": round(seconds, 4)}
            reports.append(Report("sound", began, values))
            if began - planned > LATE and not self._warned:
                self._warned = True
                text = f"A sound began {(began - planned) * 1000:.0f} ms after its screen."
                reports.append(Report("warning", began, {"text": text}))
        return reports

    def close(self) -> None:
        PsychPortAudio("Close", self._mixer)  # and its tracks with it

    def _halt(self, sound: Sound, wait: bool) -> None:
        if PsychPortAudio("GetStatus", track := self._tracks[sound][0])["State"]:
            PsychPortAudio("Stop", track, AT_ONCE, int(wait))
            self._cut.append(Report("sound_off", time.perf_counter(), {"name": str(sound)}))


def _clock_offset() -> float:
    return time.perf_counter() - float(GetSecs())


def _named(name: str, outputs: list[dict[str, Any]]) -> Any:
    if not (named := [output for output in outputs if name.casefold() in output["DeviceName"].casefold()]):
        raise LookupError(f"none has {name!r} in its name")
    # Windows lists each output once for each of its sound systems, and only this one keeps time.
    return max(named, key=lambda device: "WASAPI" in device["HostAudioAPIName"])["DeviceIndex"]
