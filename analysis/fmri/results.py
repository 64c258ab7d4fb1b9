"""What the group test and the comparison of evidence found."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..common.arrays import Array, Mask
from .maps import Maps

CLUSTER_COLUMNS = ["contrast", "cluster", "voxels", "mm3", "x", "y", "z", "peak_z", "p_fwe", "p_peak_fwe"]
DECISIVE = 0.95


@dataclass
class GroupResult:
    """
    Attributes
    ----------
    clusters
        Every cluster above the height threshold, largest first, with its family-wise p.
    regions
        Each contrast's mean in each region, its p by flipping signs, and `q` over the regions.
    region_estimates, leave_one_out
        Each participant's mean effect: in each region, and in each significant cluster as the others give it.
    surviving
        For each contrast, the z of each voxel of `maps.mask` in a significant cluster, and otherwise 0.
    """

    maps: Maps
    height: float
    alpha: float
    permutations: int
    warnings: list[str]
    surviving: dict[str, Array] = field(default_factory=dict)
    clusters: pd.DataFrame = field(default_factory=pd.DataFrame)
    regions: pd.DataFrame = field(default_factory=pd.DataFrame)
    region_estimates: pd.DataFrame = field(default_factory=pd.DataFrame)
    leave_one_out: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def participants(self) -> pd.DataFrame:
        return pd.DataFrame([
            {
                "participant_id": person,
                "runs": len(record["runs"]),
                "volumes_kept": sum(run["kept"] for run in record["runs"]),
                "share_censored": record["censored"],
                "excluded": record["excluded"] or "no",
            }
            for person, record in self.maps.records.items()
        ])  # fmt: skip

    @property
    def significant(self) -> pd.DataFrame:
        return self.clusters[self.clusters["p_fwe"] <= self.alpha]

    def summary(self) -> str:
        found = self.significant
        lines = [f"{len(self.maps.people)} participants; {len(found)} cluster(s) at FWE p <= {self.alpha:g}."]
        if len(found):
            lines.append(found[CLUSTER_COLUMNS].to_string(index=False, float_format="{:.3g}".format))
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings)])


@dataclass(frozen=True)
class Comparison:
    """
    Attributes
    ----------
    xp, pxp
        For each voxel of `mask`, the first model's exceedance probability, and the protected one.
    clusters
        Where either model's pxp is over 0.95, with the mean log Bayes factor of a person at the peak.
    """

    models: tuple[Maps, Maps]
    people: list[str]
    mask: Mask
    xp: Array
    pxp: Array
    clusters: pd.DataFrame
    warnings: list[str]

    def summary(self) -> str:
        lines = [
            f"{name} ({maps.folder}) wins in {np.sum(chance > DECISIVE):,} of {len(chance):,} voxels."
            for name, maps, chance in zip("AB", self.models, (self.pxp, 1 - self.pxp), strict=True)
        ]
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings)])
