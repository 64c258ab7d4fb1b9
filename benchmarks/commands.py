"""Whole commands, start-up included, at each paper's number of people. `--large` runs ten times as many.

Name protocols, or `study`, to time only those.
"""

import sys
import tempfile
from pathlib import Path

from measure import command_cost

PEOPLE = {"prosocial": 152, "self-other-4": 89, "observational": 50, "ultimatum": 8}
MODELS = {
    "prosocial": "3a1b",
    "self-other-4": "1q-4a1b",
    "observational": "inverse-rl",
    "ultimatum": "norm-rw",
}


def of_protocol(protocol: str, scale: int) -> list[str]:
    simulate = f"simulate {protocol} --subjects {PEOPLE[protocol] * scale} --seed 11"
    growing = [
        f"{simulate} --out data",
        "events data --out rebuilt",
        f"fit data --method {'ml' if protocol == 'observational' else 'em'} --out papers",
        f"fit data --models {MODELS[protocol]} --out one",
        "stats data --as-published --out stats",
    ]
    return growing if scale > 1 else [*growing, "fit data --out all", f"design {protocol} --out plan"]


def of_study(scale: int) -> list[str]:
    growing = [
        "study new trial --from crossover",
        f"study simulate trial --people {24 * scale}",
        "study add trial group=control site=berlin --rehearsal",
        "study pay trial --rehearsal",
        "study unblind trial drug A=placebo B=verum --rehearsal",
        "stats trial/rehearsal --protocol prosocial --models 3a1b --effects group*drug --out results",
        "study export trial --rehearsal --out shared",
    ]
    fixed = [
        "study check trial",
        "study new learning --from rhoads-online",
        "web learning --out site",
        "protocol new own.toml --from prosocial",
        "protocol screens own.toml --out screens.png",
        "rig new room.toml",
        "recover prosocial --out recovery",
        "demo",
    ]
    return growing if scale > 1 else growing + fixed


def main(scale: int, names: list[str]) -> None:
    for commands in (of_study(scale) if name == "study" else of_protocol(name, scale) for name in names):
        with tempfile.TemporaryDirectory() as folder:
            for command in commands:
                seconds, cpu, megabytes = command_cost(*command.split(), folder=Path(folder))
                print(f"{seconds:6.1f} s {cpu:6.1f} s of CPU {megabytes:5.0f} MB  {command}", flush=True)


if __name__ == "__main__":
    chosen = [name for name in sys.argv[1:] if name != "--large"]
    main(10 if "--large" in sys.argv else 1, chosen or ["study", *PEOPLE])
