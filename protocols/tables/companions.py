"""Tables that lie among a study's data and add no trials: copies, and what PsychoPy Builder leaves."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from statistics import median

import pandas as pd

BUILDER_MARKS = ("expname", "psychopyversion")


def without_companions(
    tables: Mapping[str, pd.DataFrame], needed: Collection[str], notes: list[str]
) -> dict[str, pd.DataFrame]:
    reasons = _copies(tables) | _beside_builder(tables, needed)
    notes += [f"{file} was left out: {reason}." for file, reason in reasons.items()]
    return {file: table for file, table in tables.items() if file not in reasons}


def _copies(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """Equal tables of one name in several folders, or with the _1 of a file that Builder saved twice."""
    originals, copies = defaultdict[str, list[str]](list), {}
    for file in sorted(tables, key=lambda file: (len(Path(file).parts), len(file))):
        alike = originals[re.sub(r"_1$", "", Path(file).stem)]
        if original := next((other for other in alike if tables[other].equals(tables[file])), None):
            copies[file] = f"it is a copy of {original}"
        else:
            alike.append(file)
    return copies


def _beside_builder(tables: Mapping[str, pd.DataFrame], needed: Collection[str]) -> dict[str, str]:
    data = {file: table for file, table in tables.items() if any(mark in table for mark in BUILDER_MARKS)}
    whole = [table for table in data.values() if all(name in table for name in needed)]
    if not whole:
        return {}
    columns, rows = max((table.columns for table in whole), key=len), median(map(len, whole))
    reasons = {}
    for file, table in tables.items():
        if file not in data and len(columns.intersection(table.columns)) < len(columns) / 2:
            reasons[file] = "it is no data file of Builder's, but a loop's summary or a list of conditions"
        elif file in data and len(table) < rows / 2 and (lacking := [n for n in needed if n not in table]):
            reasons[file] = f"this session ended after {len(table)} row(s), before it had any {lacking[0]}"
    return reasons
