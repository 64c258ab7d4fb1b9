"""Damaging a data set at random, as disks and sync tools do, and comparing what is then read."""

import random
import shutil

from virtual import SCANNER, play, rig_with, short_prosocial

from sociolab.protocols.errors import InputError
from sociolab.protocols.log import bids, read_log
from sociolab.protocols.log.events import event_rows
from sociolab.protocols.tables import read_trials
from sociolab.tasks.runtime.runner import Limits

COLUMNS = ["participant_id", "run", "block", "trial", "choice", "outcome", "response_time"]
NEW_NAMES = (
    "{} (1)",
    "{} - Copy",
    "{} (conflicted copy 2027-01-04)",
    "{}.sync-conflict-20270104-ABC",
    "{}-LAPTOP",
)


class DamageTrial:
    """Four people: one run, a resumed run, a repeated run, and three scanner runs."""

    def __init__(self, folder):
        self.folder, whole = folder, folder / "whole"
        protocol = short_prosocial(trials_per_block=2)
        play(whole, protocol, subject="a1")
        play(whole, protocol, subject="b2", limits=Limits(trials=3))
        play(whole, protocol, subject="b2", resume=True)
        play(whole, protocol, subject="c3", choices={(1, 1): "low"})
        play(whole, protocol, subject="c3", run=1, choices={(1, 1): "high"})
        for _ in range(3):
            play(whole, protocol, rig_with(**SCANNER), subject="d4")
        self.files = {path.relative_to(whole): path.read_bytes() for path in sorted(whole.rglob("sub-*.*"))}
        self.truth = rows_of(read_trials(whole))
        self.earlier = self._states_in_mid_run(whole)

    def _states_in_mid_run(self, whole):
        """For each file, what a sync tool may have copied while the run went on."""
        states = {}
        for share in (0.3, 0.6, 0.9):
            root = self.folder / f"at-{share}"
            for log in bids.log_paths(whole):
                lines, cut = log.read_bytes().splitlines(True), root / log.relative_to(whole)
                cut.parent.mkdir(parents=True, exist_ok=True)
                cut.write_bytes(b"".join(lines[: int(share * len(lines))]))
                if event_rows(partial := read_log(cut)):
                    bids.write_events(partial, root)
            for path in root.rglob("sub-*.*"):
                states.setdefault(path.relative_to(root), []).append(path.read_bytes())
        return states

    def attempt(self, seed):
        """Gives "same", "named" or "refused". Other trials with no word of their file fail the assertion."""
        chance, root = random.Random(seed), self.folder / "damaged"
        files = dict(self.files)
        recordings = sorted({stem_of(path) for path in files})
        hit = set(chance.sample(recordings, chance.choice([1, 1, 2, 3])))
        for stem in sorted(hit):
            own = [path for path in self.files if stem_of(path) == stem]
            for path in chance.sample(own, chance.choice([1, 2, 3, 3])):
                self._damage(files, path, chance)
            if not any(stem in path.name.lower() for path in files):
                # A recording that leaves no trace at all cannot be missed: its sidecar stays.
                sidecar = next(path for path in own if path.suffix == ".json")
                files[sidecar] = self.files[sidecar]
        shutil.rmtree(root, ignore_errors=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        try:
            table = read_trials(root)
        except InputError as error:
            assert any(stem in str(error).lower() for stem in hit), (seed, error)
            return "refused"
        changed = {row[0] for row in self.truth ^ rows_of(table)}
        said = " ".join(table.notes).lower()
        for person in changed:
            assert any(stem in said for stem in hit if stem.startswith(person)), (seed, person, table.notes)
        return "named" if changed else "same"

    def _damage(self, files, path, chance):
        content, kind = files[path], chance.choice(["cut", "zero", "delete", "rename", "duplicate", "stale"])
        start = chance.choice([0, chance.randrange(len(content)), chance.randrange(len(content))])
        other = chance.choice(
            [
                path.with_stem(chance.choice(NEW_NAMES).format(path.stem)),
                path.with_name(path.name.upper()),
                path.parent / "old" / path.name,
                path.parent.with_name(f"{path.parent.name} (1)") / path.name,
            ]
        )
        if kind == "cut":
            files[path] = content[: chance.choice([start, content.rfind(b"\n", 0, start) + 1])]
        elif kind == "zero":
            end = chance.choice([len(content), min(len(content), start + chance.choice([1, 512, 4096]))])
            files[path] = content[:start] + bytes(end - start) + content[end:]
        elif kind == "stale":
            files[chance.choice([path, other])] = chance.choice(self.earlier.get(path, [b""]))
        if kind in ("rename", "duplicate"):
            files[other] = content
        if kind in ("delete", "rename"):
            del files[path]


def stem_of(path):
    return path.name.rpartition("_")[0]


def rows_of(table):
    trials = table.trials[COLUMNS].astype(str)
    assert not trials.duplicated().any()
    return {(person.lower(), *rest) for person, *rest in trials.itertuples(index=False)}
