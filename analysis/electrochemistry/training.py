"""Training as in Batten et al. (2024): each member has its own split, and keeps its best epoch."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn.functional import mse_loss
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.optim.swa_utils import update_bn

from ...protocols.errors import InputError
from ...protocols.settings import one_of
from ...protocols.tables.cells import label
from ...protocols.tsv import refuse_existing, write_table
from ..common.progress import progress_bars
from .calibration import Calibration
from .ensemble import FILE, Card, Ensemble, choose_device, size_of
from .network import SHIFT, InceptionTime
from .recipe import Recipe, slopes_of
from .waveform import ANALYTES

FILES = (FILE, "history.tsv")
VALIDATION = 0.1
PATIENCE = 5  # epochs with no improvement, after which the learning rate is halved
SLOWEST = 1e-5
SETTLING = 2048  # sweeps from which batch normalisation takes its final means and variances
FEWEST_SOLUTIONS = 10
Rows = NDArray[np.intp]


def train(
    calibration: Calibration,
    recipe: Recipe | None = None,
    hold_out: int | Sequence[str] = 5,
    out: str | Path | None = None,
    device: str = "auto",
    progress: bool = False,
) -> Ensemble:
    """Train an ensemble; by default, the paper's.

    Parameters
    ----------
    hold_out
        Electrodes to keep for `evaluate`: their names, or how many to draw.
    out
        A folder for ensemble.safetensors and history.tsv. Each member is kept there once it is trained, so
        the same call goes on from where it was cut off.
    """
    recipe, place = recipe or Recipe(), choose_device(device)
    folder = None if out is None else Path(out)
    if folder:
        refuse_existing(*(folder / name for name in FILES))
    card = _describe(calibration, recipe, _training_electrodes(calibration, hold_out, recipe.seed))
    parts = []
    with progress_bars(progress) as bars:
        for member in range(1, recipe.members + 1):
            kept = folder / f"member-{member}.safetensors" if folder else None
            if kept and kept.exists():
                parts.append(_resumed(kept, card))
                continue
            run = _Run(calibration, card, member, place)
            for _ in bars.track(range(recipe.epochs), description=f"Member {member} of {recipe.members}"):
                run.epoch()
            parts.append(Ensemble(card.model_copy(update={"history": run.history}), [run.best]))
            if kept:
                parts[-1].save(kept)
    card.history = [row for part in parts for row in part.card.history]
    ensemble = Ensemble(card, [part.members[0] for part in parts], device)
    if folder:
        ensemble.save(folder / FILE)
        write_table(folder / FILES[1], pd.DataFrame(card.history))
        for member in range(1, recipe.members + 1):
            (folder / f"member-{member}.safetensors").unlink()
    return ensemble


def split(calibration: Calibration, rows: Rows, random: np.random.Generator) -> tuple[Rows, Rows]:
    """Training and validation sweeps. One electrode's sweeps of one concentration stay together."""
    groups = calibration.solutions.groupby(["electrode", *ANALYTES]).ngroup().to_numpy()[calibration.solution]
    distinct = np.unique(groups[rows])
    if len(distinct) < FEWEST_SOLUTIONS:
        raise InputError(f"training needs {FEWEST_SOLUTIONS} different solutions, and has {len(distinct)}")
    aside = np.isin(groups[rows], random.choice(distinct, round(VALIDATION * len(distinct)), replace=False))
    return rows[~aside], rows[aside]


class _Run:
    def __init__(self, calibration: Calibration, card: Card, member: int, device: torch.device) -> None:
        self._currents, self._recipe, self._device, self._member = (
            calibration.currents,
            card.recipe,
            device,
            member,
        )
        self._labels = ((calibration.labels - card.means) / [sd or 1 for sd in card.sds] + SHIFT).astype("f")
        self._random = np.random.default_rng([card.recipe.seed, member])
        self._training, self._validation = split(
            calibration, calibration.sweeps_of(card.electrodes), self._random
        )
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(self._random.integers(2**63)))
            self.best = InceptionTime(card.recipe.filters)
        self._network = deepcopy(self.best).to(device)
        self._adam = torch.optim.Adam(
            self._network.parameters(), card.recipe.learning_rate, eps=1e-7, fused=True
        )
        self._schedule = ReduceLROnPlateau(self._adam, "min", 0.5, PATIENCE - 1, threshold=0, min_lr=SLOWEST)
        self.history: list[dict[str, float]] = []

    def epoch(self) -> None:
        network, order = self._network.train(), self._random.permutation(self._training)
        total = torch.zeros((), device=self._device)
        for slopes, labels in self._batches(order):
            loss = mse_loss(network(slopes), labels)
            self._adam.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._adam.step()
            total += loss.detach() * len(labels)
        # Running averages trail the weights, and a small error in the background is a large one in nM.
        update_bn(self._batches(order[:SETTLING]), network)
        with torch.no_grad():
            network.eval()
            errors = [(network(slopes) - labels) ** 2 for slopes, labels in self._batches(self._validation)]
        validation = float(torch.cat(errors).mean())
        if not np.isfinite(validation):
            raise InputError("training diverged; check the currents' units, or lower the learning rate")
        if all(validation < row["validation_loss"] for row in self.history):
            self.best = deepcopy(network).cpu()
        self.history.append(
            {
                "member": self._member,
                "epoch": len(self.history) + 1,
                "learning_rate": self._adam.param_groups[0]["lr"],
                "training_loss": float(total) / len(order),
                "validation_loss": validation,
            }
        )
        self._schedule.step(validation)

    def _batches(self, rows: Rows) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        # Equal sizes: a last batch of a few sweeps would upset batch normalisation.
        for batch in np.array_split(rows, -(-len(rows) // self._recipe.batch)):
            slopes = torch.from_numpy(slopes_of(self._currents[batch], self._recipe.average))
            yield slopes.to(self._device), torch.from_numpy(self._labels[batch]).to(self._device)


def _training_electrodes(calibration: Calibration, hold_out: int | Sequence[str], seed: int) -> list[str]:
    electrodes = calibration.electrodes
    if isinstance(hold_out, int):
        hold_out = list(np.random.default_rng(seed).permutation(electrodes)[: max(0, hold_out)])
    hold_out = [name if name in electrodes else label(name) for name in hold_out]
    for name in hold_out:
        if name not in electrodes:
            raise InputError(f"no electrode {name!r}; {one_of(name, electrodes)}")
    if set(electrodes) <= set(hold_out):
        raise InputError(f"all {len(electrodes)} electrode(s) would be held out; lower --hold-out")
    return [name for name in electrodes if name not in hold_out]


def _describe(calibration: Calibration, recipe: Recipe, electrodes: list[str]) -> Card:
    rows = calibration.sweeps_of(electrodes)
    labels = calibration.labels[rows]
    sds = labels.std(axis=0) * (np.ptp(labels, axis=0) > 0)
    if not sds.any():
        raise InputError("all the solutions are the same, so there is nothing to learn")
    sizes = size_of(calibration.currents[rows[:: 1 + len(rows) // 10_000]])
    if not sizes.min() > 0:
        raise InputError(
            "the current must be positive on the way up, and is not in some sweeps; check its sign"
        )
    return Card(
        recipe=recipe,
        means=tuple(labels.mean(axis=0)),
        sds=tuple(sds),
        electrodes=electrodes,
        sizes=(float(sizes.min()), float(sizes.max())),
        simulated=calibration.simulated,
    )


def _resumed(path: Path, card: Card) -> Ensemble:
    part = Ensemble.load(path)
    if part.card.model_copy(update={"history": []}) != card:
        raise InputError(f"{path} is from a training with other data or settings; choose another --out")
    return part
