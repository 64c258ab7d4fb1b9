"""The behavioural results of Batten et al. (2024) from the authors' files, beside the published values.

    python examples/batten.py FOLDER [--out DIR]

FOLDER holds Behaviour/*.mat. For dopamine and serotonin, see docs/voltammetry.md.
"""

import argparse
from pathlib import Path

import pandas as pd
from published import Value, beside, show

from sociolab.analysis import Statistics, stats
from sociolab.analysis.electrochemistry.matlab import read_behaviour


def coefficient(table: str, term: str, estimate: str, half_width: str, t: str, **more: str) -> Value:
    return Value(
        table, f"fit=paper term={term}", estimate=estimate, half_width=half_width, statistic=t, **more
    )


PUBLISHED = [
    coefficient("c_m1", "value", "1.77", "1.43", "2.43", df="454", aic="3016"),
    coefficient("c_m1", "condition", "-3.60", "3.18", "-2.23"),
    coefficient("c_m1", "value:condition", "1.70", "2.47", "1.35"),
    coefficient("c_m2", "value", "1.79", "1.25", "2.82", df="423", aic="2843"),
    coefficient("c_m2", "condition", "-3.67", "3.03", "-2.38"),
    coefficient("c_m2", "condition:value", "1.13", "2.47", "0.90"),
    coefficient("c_m2", "difference", "0.12", "0.61", "0.38"),
    coefficient("c_m2", "condition:difference", "0.47", "1.57", "0.59"),
    coefficient("rt_m1", "choice", "-0.37", "0.28", "-2.56", df="450"),
    Value("e_m1", "fit=paper term=choice:value", p="0.093", df="147"),  # the smallest p value
    Value("behaviour", "measure=accept level=low", mean_of_trials="0.43"),
    Value("behaviour", "measure=accept level=middle", mean_of_trials="0.58"),
    Value("behaviour", "measure=accept level=high", mean_of_trials="0.94"),
    Value("behaviour", "measure=accept level=human", mean_of_trials="0.50"),
    Value("behaviour", "measure=accept level=computer", mean_of_trials="0.75"),
]


def reproduce(folder: Path, out: Path | None = None) -> tuple[Statistics, pd.DataFrame]:
    """Our analysis, and the published values beside ours."""
    trials = read_behaviour(folder / "Behaviour")
    if trials is None:
        raise SystemExit(f"{folder} holds no Behaviour/*.mat")
    result = stats(trials, "ultimatum", as_published=True, out=out)
    return result, beside(PUBLISHED, {"ours": result})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder that holds Behaviour/")
    parser.add_argument("--out", type=Path, help="a folder for the tables, figures and report")
    result, values = reproduce(**vars(parser.parse_args()))
    print(result.summary(), show(values), sep="\n\n")
