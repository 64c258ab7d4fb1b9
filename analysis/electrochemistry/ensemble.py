"""A trained ensemble: its file, and its predictions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
import torch
from joblib import cpu_count
from pydantic import BaseModel, FiniteFloat
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from threadpoolctl import ThreadpoolController
from torch import nn

from ...protocols.errors import InputError
from ...protocols.tsv import refuse_existing, replace_file
from ..common.arrays import Array, Singles
from ..common.progress import progress_bars
from .folded import FoldedNetwork
from .network import SHIFT, InceptionTime
from .recipe import Recipe, slopes_of
from .sweeps import Sweeps
from .waveform import ANALYTES, RAMP, Currents

FILE = "ensemble.safetensors"
Four = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
IN_CACHE = 64_000  # samples times filters: two full sweeps
TOLERATED = 3  # times the largest sweep of the calibration, or a third of the smallest


class Card(BaseModel):
    """What the weights' file says about them.

    Attributes
    ----------
    means, sds
        Of the labels. An analyte that never varied has an SD of 0, and is not predicted.
    electrodes
        Those that it was trained on.
    sizes
        The least and greatest of their sweeps' sizes, in nA.
    """

    format: Literal[1] = 1
    recipe: Recipe
    means: Four
    sds: Four
    electrodes: list[str] = []
    sizes: tuple[float, float] = (0, 1e30)
    simulated: bool = False
    history: list[dict[str, float]] = []


@dataclass
class Ensemble:
    """Equally weighted networks. `device` is as in `choose_device`."""

    card: Card
    members: list[InceptionTime]
    device: str = "auto"
    threads: int = field(default_factory=cpu_count)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """From a file, or the folder that holds it. The file is numbers and JSON, and runs no code."""
        path = Path(path) / FILE if Path(path).is_dir() else Path(path)
        path.stat()
        try:
            with safe_open(path, "pt") as file:
                card = Card.model_validate_json((file.metadata() or {})["sociolab"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            count = min(len({name.partition(".")[0] for name in weights}), card.recipe.members)
            members = [InceptionTime(card.recipe.filters).eval() for _ in range(count)]
            nn.ModuleList(members).load_state_dict(weights)
        except (SafetensorError, KeyError, ValueError, RuntimeError):
            raise InputError(f"{path}: not an ensemble from `sociolab voltammetry train`") from None
        if not members or not all(tensor.isfinite().all() for tensor in weights.values()):
            raise InputError(f"{path}: its weights are damaged")
        return cls(card, members, device)

    def save(self, path: Path) -> None:
        refuse_existing(path)
        weights = {
            name: tensor.contiguous() for name, tensor in nn.ModuleList(self.members).state_dict().items()
        }
        replace_file(path, save(weights, {"sociolab": self.card.model_dump_json()}))

    @property
    def analytes(self) -> list[str]:
        return [name for name, sd in zip(ANALYTES, self.card.sds, strict=True) if sd]

    def predict(self, currents: Currents) -> pd.DataFrame:
        """The analytes in each sweep of 1,000 samples in nA. A sweep with a NaN gives NaN."""
        currents = np.asarray(currents, np.float32)
        if currents.ndim != 2 or currents.shape[1] != RAMP:
            raise InputError(f"the currents must be sweeps by {RAMP:,} samples, not {currents.shape}")
        usable = np.isfinite(currents).all(axis=1)
        scores = np.full((len(currents), len(ANALYTES)), np.nan)
        if usable.any():
            scores[usable] = self._scores(slopes_of(currents[usable], self.card.recipe.average))
        values = (scores - SHIFT) * self.card.sds + self.card.means
        return pd.DataFrame(values, columns=list(ANALYTES))[self.analytes]

    def series(self, sweeps: Sweeps, include_simulated: bool = False, progress: bool = False) -> pd.DataFrame:
        """A recording's concentrations: `time`, the analytes and `simulated`."""
        self.check(sweeps, include_simulated)
        parts = []
        with progress_bars(progress) as bars:
            task = bars.add_task(sweeps.path.name, total=len(sweeps))
            for currents in sweeps.chunks():
                parts.append(self.predict(currents))
                bars.advance(task, len(currents))
        series = pd.concat(parts, ignore_index=True)
        if series.isna().all(axis=1).mean() > 0.5:
            raise InputError(
                f"{sweeps.path}: most sweeps are clipped or hold no ramp at sample {sweeps.ramp_start:,}. "
                "In a gap-free file, the ramps must follow the digitiser's own clock"
            )
        series.insert(0, "time", sweeps.times)
        return series.assign(simulated=int(sweeps.simulated or self.card.simulated))

    def check(self, sweeps: Sweeps, include_simulated: bool = False) -> None:
        """Refuse a recording about which the ensemble can know nothing."""
        if self.card.simulated and not (sweeps.simulated or include_simulated):
            raise InputError(
                f"this ensemble knows simulated electrodes only, so its values for {sweeps.path} would mean "
                "nothing: train on real calibrations, or pass --include-simulated to rehearse"
            )
        size, (least, most) = float(size_of(sweeps.usual)), self.card.sizes
        if not least / TOLERATED <= size <= most * TOLERATED:
            raise InputError(
                f"{sweeps.path}: its sweeps are {size:.3g} nA in size and the calibration's {least:.3g} to "
                f"{most:.3g}; check the channel, its units, and the amplifier's gain and sign"
            )

    @cached_property
    def _scores(self) -> Callable[[Singles], Array]:
        device = choose_device(self.device)
        if device.type == "cpu":
            return folded_scores(self.members, self.card.recipe.filters, self.threads)
        return torch_scores(self.members, device)


def size_of(currents: Currents) -> Singles:
    """Half the step from the mean current on the way down to that on the way up."""
    size: Singles = (currents[..., : RAMP // 2].mean(axis=-1) - currents[..., RAMP // 2 :].mean(axis=-1)) / 2
    return size


def choose_device(name: str) -> torch.device:
    """cpu, cuda, mps (an Apple GPU), or auto for a GPU if there is one."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, there in present.items() if there]
    if name not in ("auto", *usable):
        raise InputError(f"this computer's torch has no device {name!r}; use auto or {' or '.join(usable)}")
    return torch.device(usable[0] if name == "auto" else name)


def torch_scores(members: Sequence[InceptionTime], device: torch.device) -> Callable[[Singles], Array]:
    networks = [deepcopy(member).to(device).eval() for member in members]

    def scores(slopes: Singles) -> Array:
        # TF32 keeps three digits, and the analytes are a thousandth of the current.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            batches = torch.split(torch.from_numpy(slopes).to(device), 64)
            outputs = torch.stack([torch.cat([network(batch) for batch in batches]) for network in networks])
            return outputs.mean(0).cpu().numpy().astype(float)

    return scores


def folded_scores(members: Sequence[InceptionTime], filters: int, threads: int) -> Callable[[Singles], Array]:
    networks, blas = [FoldedNetwork(member) for member in members], ThreadpoolController()

    def scores(slopes: Singles) -> Array:
        size = max(1, IN_CACHE // (slopes.shape[1] * filters))
        batches = [slopes[first : first + size] for first in range(0, len(slopes), size)]
        # One network at a time, so that the threads share its weights in the cache.
        with blas.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            outputs = [np.concatenate(list(pool.map(network, batches))) for network in networks]
        mean: Array = np.mean(outputs, axis=0)
        return mean

    return scores
