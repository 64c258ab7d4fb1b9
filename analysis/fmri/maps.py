"""The folder that the first level writes, read back as one group."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...protocols.errors import InputError
from ...protocols.settings import validate
from ..common.arrays import Mask, Singles
from .images import Grid, read_volume
from .scans import is_native
from .specification import Glm

RECORD, MASK, EVIDENCE = "glm.json", "mask.nii.gz", "log_evidence.nii.gz"
SHARED = ("task", "space", "glm", "model", "simulated")
FIELDS = (*SHARED, "excluded", "censored", "contrasts", "runs", "notes", "study_notes")
FEWEST_PEOPLE = 2
POOR_COVERAGE = 0.8


def map_name(contrast: str, kind: str) -> str:
    return f"{contrast}_{kind}.nii.gz"


class Maps:
    """Everyone in one folder, who must share a model, a space and a grid, and be all real or all simulated.

    `records` says what the first level did with each participant, the excluded too. `people` are those with
    maps, `settings` is the first one's record, and `mask` holds the voxels that all of them have.
    """

    def __init__(self, folder: str | Path, skip: Sequence[str] = ()) -> None:
        self.folder = Path(folder)
        found = sorted(path.name for path in self.folder.glob("sub-*/"))
        if unknown := set(skip) - set(found):
            raise InputError(f"--skip: {folder} has no participant {min(unknown)}")
        self.records = {person: self._record(person) for person in found if person not in skip}
        self.people = [person for person, record in self.records.items() if not record["excluded"]]
        if len(self.people) < FEWEST_PEOPLE:
            raise InputError(
                f"{folder} has maps of {len(self.people)} participant(s) from `sociolab glm first`"
            )
        self.settings = self.records[self.people[0]]
        for person in self.people:
            for key in (key for key in SHARED if self.records[person][key] != self.settings[key]):
                raise InputError(f"{self.people[0]} and {person} differ in {key!r}, so they cannot be pooled")
        if is_native(self.settings["space"]):
            raise InputError(
                f"these maps are in each person's own space, {self.settings['space']}: use a template"
            )
        self.glm = validate(Glm, self.settings["glm"], self.folder / self.people[0] / RECORD)
        notes = [
            note for record in self.records.values() for note in (*record["study_notes"], *record["notes"])
        ]
        self.notes = [*dict.fromkeys(notes), *(f"{person} was skipped." for person in skip)]
        self.warnings = ["These data are simulated."] if self.settings["simulated"] else []
        self.grid: Grid = read_volume(self.folder / self.people[0] / MASK)[1]
        self.mask = self._common_mask()

    def having(self, contrast: str) -> list[str]:
        return [person for person in self.people if contrast in self.records[person]["contrasts"]]

    def volume(self, person: str, name: str) -> Singles:
        volume, grid = read_volume(self.folder / person / name)
        if not grid.same_as(self.grid):
            raise InputError(
                f"{self.people[0]} and {person} are on different grids: give fMRIPrep one resolution"
            )
        return volume

    def stack(self, people: Sequence[str], name: str, mask: Mask) -> Singles:
        """(people, voxels)."""
        values = np.empty((len(people), mask.sum()), np.float32)
        for place, person in enumerate(people):
            values[place] = self.volume(person, name)[mask]
        return values

    def _record(self, person: str) -> dict[str, Any]:
        path = self.folder / person / RECORD
        try:
            record = json.loads(path.read_bytes())
            return {key: record[key] for key in FIELDS} | {"data": record.get("data")}
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is missing or damaged: remove its folder, and run `glm first --only {person}`"
            ) from None

    def _common_mask(self) -> Mask:
        mask, sizes = np.ones(self.grid.shape, bool), {}
        for person in self.people:
            own = self.volume(person, MASK) > 0
            mask &= own
            sizes[person] = own.sum()
        usual = np.median(list(sizes.values()))
        for person in (person for person, size in sizes.items() if size < POOR_COVERAGE * usual):
            self.warnings.append(
                f"{person} covers {sizes[person] / usual:.0%} of the usual brain, and only voxels that "
                "everyone has are tested."
            )
        if not mask.any():
            raise InputError(f"the participants in {self.folder} have no voxel in common")
        return mask
