"""What the group test and the comparison of evidence found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..common.arrays import Array, Mask
from .maps import Maps
from .specification import label

if TYPE_CHECKING:
    from .people import Regressors

CLUSTER_COLUMNS = ["contrast", "cluster", "voxels", "mm3", "x", "y", "z", "peak_z", "p_fwe", "p_peak_fwe"]
MEAN = "mean"  # the term of a test against zero
DECISIVE = 0.95


def map_stem(contrast: str, term: str) -> str:
    return contrast if term == MEAN else f"{contrast}_by_{label(term).strip('_')[:100]}"


@dataclass
class GroupResult:
    """
    Attributes
    ----------
    clusters
        Every cluster above the height threshold, largest first, with its family-wise p. `term` is
        "mean", or one of the effects.
    regions
        Each contrast's mean in each region, its p by flipping signs, and `q` over the regions.
    region_estimates, leave_one_out
        Each participant's mean effect: in each region, and in each significant cluster as the others give it.
    leave_one_out_tests, region_differences
        The same test in those clusters; and of each region against the mean of all.
    region_effects
        Each term of the effects, in each region and each of those clusters.
    surviving
        For each contrast, and each `CONTRAST_by_TERM`, the z of each voxel of `maps.mask` in a significant
        cluster, and otherwise 0.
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
    leave_one_out_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    region_differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    region_effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    regressors: "Regressors | None" = None

    @property
    def cluster_estimates(self) -> pd.DataFrame:
        """`leave_one_out`, with each cluster named as a region."""
        table = self.leave_one_out
        return (
            table.assign(region=table["found_by"] + " cluster " + table["cluster"].astype(str))
            if len(table)
            else table
        )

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
            lines.append(
                found.drop(columns="labels", errors="ignore").to_string(
                    index=False, float_format="{:.3g}".format
                )
            )
        if len(tested := self.region_effects):
            lines.append(
                f"{sum(tested['q'] <= self.alpha)} of {len(tested)} effect(s) in "
                f"regions have q <= {self.alpha:g}."
            )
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
