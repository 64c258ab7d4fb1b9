"""A run's design matrix, which volumes it keeps, and each run's share in a contrast."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tsv import read_table
from ..common.arrays import Array, Mask
from ..common.extras import require
from .regression import Basis
from .regressors import Condition
from .scans import Scan
from .specification import Glm

DISPLACEMENT = "framewise_displacement"
UNSTEADY = "non_steady_state_outlier"


@dataclass(frozen=True)
class RunMatrix:
    """
    Attributes
    ----------
    table
        One row for each stored volume, indexed by its time.
    usable
        The volumes in the steady state and within the run.
    moved
        Those of them that are censored for motion.
    """

    table: pd.DataFrame
    usable: Mask
    moved: Mask

    @property
    def kept(self) -> Mask:
        return self.usable & ~self.moved

    @cached_property
    def basis(self) -> Basis:
        return Basis(self.table.to_numpy()[self.kept])

    def knows(self, regressor: str) -> bool:
        """Whether this run can tell the regressor's effect from all the others'."""
        return regressor in self.table and bool(self.basis.estimable[self.table.columns.get_loc(regressor)])

    def vector(self, weights: Mapping[str, float]) -> Array:
        return np.array([weights.get(name, 0.0) for name in self.table.columns])


def build_matrix(scan: Scan, conditions: Sequence[Condition], glm: Glm, end: float | None) -> RunMatrix:
    nilearn = require("nilearn.glm.first_level", "fmri")
    starts = scan.tr * np.arange(scan.volumes)
    times = starts + scan.start
    confounds = read_table(scan.confounds)
    if len(confounds) != scan.volumes:
        raise InputError(f"{scan.confounds} has {len(confounds)} rows for {scan.volumes} volumes")
    # What follows the run's end is a screen that no regressor describes.
    usable = (starts >= glm.settle - 1e-6) & (starts < (np.inf if end is None else end))
    for name in (name for name in confounds if str(name).startswith(UNSTEADY)):
        usable &= _confound(confounds, str(name), scan) == 0
    moved = np.zeros_like(usable)
    if glm.max_displacement:
        moved = usable & (_confound(confounds, DISPLACEMENT, scan) > glm.max_displacement)
    columns = {
        name: nilearn.compute_regressor((condition.onsets, condition.durations, heights), glm.hrf, times)[0][
            :, 0
        ]
        for condition in conditions
        for name, heights in condition.heights().items()
    }
    drifts = nilearn.make_first_level_design_matrix(times, high_pass=1 / glm.high_pass)
    nuisances = {name: _confound(confounds, name.lower(), scan) for name in glm.confounds}
    for name, values in (*nuisances.items(), *drifts.items()):
        if name in columns:
            raise InputError(f"{name!r} is the name of both a regressor and a confound")
        columns[name] = np.asarray(values) - (np.mean(values) if name in nuisances else 0)
    return RunMatrix(pd.DataFrame(columns, index=times), usable, moved)


def _confound(table: pd.DataFrame, name: str, scan: Scan) -> Array:
    if name not in table:
        raise InputError(f"{scan.confounds}: no column {name!r}; {one_of(name, list(table.columns)[:400])}")
    values = np.array(pd.to_numeric(table[name], errors="coerce"), float)
    if pd.isna(table[name].iloc[0]):  # the first volume has no displacement or derivative
        values[0] = 0
    if not np.isfinite(values).all():
        row = table.index[np.isfinite(values).argmin()]
        raise InputError(f"{scan.confounds}, row {row}: {name} must be a number")
    return values


def share_out(weights: Mapping[str, float], matrices: Sequence[RunMatrix]) -> list[Array] | None:
    """For each run a contrast vector, such that their estimates add up to the participant's.

    A run counts by the precision of its design, so one that was short, or in which a modulator hardly varied,
    adds little noise. Terms that occur in different runs are averaged apart. None if a term occurs in no run.
    """
    groups: dict[tuple[bool, ...], dict[str, float]] = defaultdict(dict)
    for regressor, weight in weights.items():
        groups[tuple(matrix.knows(regressor) for matrix in matrices)][regressor] = weight
    vectors: list[Array] = [np.zeros(matrix.table.shape[1]) for matrix in matrices]
    for known, terms in groups.items():
        if not any(known):
            return None
        own = {place: matrix.vector(terms) for place, matrix in enumerate(matrices) if known[place]}
        precisions = {place: 1 / matrices[place].basis.variance(vector) for place, vector in own.items()}
        for place, vector in own.items():
            vectors[place] += vector * precisions[place] / sum(precisions.values())
    return vectors
