"""Whole commands, start-up included, at each paper's number of people. `--large` runs ten times as many."""

import sys
import tempfile
from pathlib import Path

from measure import command_cost

PEOPLE = {"prosocial": 152, "self-other-4": 89, "observational": 50, "ultimatum": 8}


def main(scale: int) -> None:
    for protocol, people in PEOPLE.items():
        simulate = f"simulate {protocol} --subjects {people * scale} --seed 7"
        commands = [
            f"{simulate} --table --out table",
            f"{simulate} --out data",
            "events data --out rebuilt",
            f"fit data --method {'ml' if protocol == 'observational' else 'em'} --out fit",
            "stats data --as-published --out stats",
            f"design {protocol} --out plan",
        ]
        with tempfile.TemporaryDirectory() as folder:
            for command in commands:
                seconds, cpu, megabytes = command_cost(*command.split(), folder=Path(folder))
                print(f"{seconds:6.1f} s {cpu:6.1f} s of CPU {megabytes:5.0f} MB  {command}", flush=True)


if __name__ == "__main__":
    main(10 if sys.argv[1:] == ["--large"] else 1)
