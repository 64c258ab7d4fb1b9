"""Making a step's pictures and sounds beforehand, by playing it unseen for a sample of people."""

import hashlib
import json
import tempfile
import wave
from collections.abc import Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL.Image import Image

from ...hardware.clock import VirtualClock
from ...protocols.errors import InputError
from ...protocols.log.reader import Event
from ...protocols.participant import Participant
from ...protocols.study.steps import StudyStep
from ...stimuli.images import SIZE
from ...stimuli.media import samples_of
from ...stimuli.screen import Picture, PictureSet, Sound, Text
from ...tasks.runtime.interfaces import VirtualDevices
from ...tasks.session.launch import Launch, folder_of
from ...tasks.session.planning import Request, plan_run, session_logs
from ...tasks.session.text_checks import Found, ItemCollector
from ...tasks.study.rooms import rig_of, runs_of
from ..player.pictures import UNKNOWN, key_of, recipe_of, recipe_of_sound

FEWEST_PEOPLE = 8  # enough for three counterbalanced choices
RATE = 48_000
LOSSLESS_BYTES = 100_000  # a larger picture is a photograph


class StepSurvey:
    """
    Attributes
    ----------
    pictures
        By picture seed, or "" for everyone: each set's files.
    header
        Of the step's log, as a lab's run would write it.
    letters
        All that were shown.
    """

    def __init__(self, step: StudyStep, visits: Sequence[str], picture_sets: int, site: Path) -> None:
        self._step, self._site = step, site
        self.pictures: dict[str, dict[str, Any]] = {}
        self.header: Event = {}
        self.letters: set[str] = set()
        for number in range(max(FEWEST_PEOPLE, picture_sets)):
            for visit in visits:
                for pictures, recipe in self._play(visit, number + 1, number % picture_sets).items():
                    self._paint(pictures, recipe, number % picture_sets)
            if not self.pictures:
                break

    def _play(self, visit: str, number: int, picture_seed: int) -> dict[PictureSet, str]:
        step, rig, person = self._step, rig_of(self._step), Participant.named(str(number), visit)
        items, sets = Found(), list[PictureSet]()
        with tempfile.TemporaryDirectory() as folder:
            for run in range(min(runs_of(step)[0], 1), runs_of(step)[-1] + 1):
                balanced = getattr(step.settings, "balanced", False)
                request = Request(person.subject, visit, run=run, balanced=balanced, counterbalance=number)
                logs = session_logs(Path(folder), step.protocol, person)
                plan = plan_run(step.protocol, request, "behavioural", False, logs)
                launch = Launch(
                    step.protocol, rig, replace(plan, picture_seed=picture_seed), Path(folder), {}
                )
                clock, lines = VirtualClock(), list[bytes]()
                display, devices = ItemCollector(clock, items), VirtualDevices(rig, clock)
                launch.record(clock, display, devices, durable=False, listener=lines.append)
                sets += launch._task.picture_sets
                self.header = json.loads(lines[0])
        self.letters.update(*{item.text for item in items if isinstance(item, Text)})
        for sound in (item for item in items if isinstance(item, Sound)):
            self._record(sound)
        return {
            own: recipe_of(own) for own in (*sets, *(i.pictures for i in items if isinstance(i, Picture)))
        }

    def _record(self, sound: Sound) -> None:
        folder, shared = folder_of(self._step.protocol), self.pictures.setdefault("", {})
        if (key := key_of(recipe_of_sound(sound, folder))) not in shared:
            samples = (samples_of(sound, folder, RATE).clip(-1, 1) * 32767).round().astype("<i2").tobytes()
            shared[key] = [name := f"sound-{hashlib.sha256(samples).hexdigest()[:16]}.wav"]
            with wave.open(str(self._site / name), "wb") as file:
                file.setparams((2, 2, RATE, 0, "NONE", ""))
                file.writeframes(samples)

    def _paint(self, pictures: PictureSet, recipe: str, picture_seed: int) -> None:
        seeded = getattr(pictures.make, "__qualname__", "").startswith("Task.pictures.")
        painted, key = self.pictures.setdefault(str(picture_seed) if seeded else "", {}), key_of(recipe)
        if key in painted and UNKNOWN not in recipe:
            return
        images = pictures.stock() if pictures.stock else pictures.images
        files = (
            {name: self._save(image) for name, image in images.items()}
            if isinstance(images, Mapping)
            else [self._save(image) for image in images]
        )
        if painted.setdefault(key, files) != files:
            raise InputError(
                "it has pictures that a browser cannot be given beforehand, such as a lab's own clips. "
                "In your own script, ask for pictures with self.pictures(painter, count)"
            )

    def _save(self, image: Image) -> str:
        image = image.convert("RGBA")
        image.thumbnail((4 * SIZE, 4 * SIZE))
        name = f"pictures/{hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()[:16]}.webp"
        if not (path := self._site / name).exists():
            image.save(content := BytesIO(), "WEBP", lossless=True, method=1, quality=20)
            if content.tell() > LOSSLESS_BYTES:
                image.save(content := BytesIO(), "WEBP", quality=92)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.getvalue())
        return name
