"""What the flags of a recording mean for its trial table."""

import numpy as np
import pandas as pd

from .cells import Labels, label, names_of

NOT_SET = ("0", "false", "no")


def apply_flags(trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`spoiled` becomes text that is empty if sound, and a response time that means nothing is blanked."""
    unreliable = np.zeros(len(trials), bool)
    for name in trials.columns.intersection(["spoiled", "interrupted", "caveat"]):
        cells = Labels.of(trials[name], lambda text: "" if label(text) in NOT_SET else text)
        if name != "interrupted":
            trials = trials.assign(**{name: cells.text()})
        if not (marked := cells.codes >= 0).any():
            continue
        which = f"{marked.sum():,} trial(s) of {names_of(trials.loc[marked, ['participant_id']])}"
        reasons = "; ".join(cells.names[:3]) + ("; and others" if len(cells.names) > 3 else "")
        if name == "spoiled":
            notes.append(
                f"{which} are spoiled ({reasons}). Models learn from them, but their answers do not count."
            )
        elif name == "interrupted":
            notes.append(f"{which} were paused, so their response times are left out.")
        else:
            lost = " Any rating after the cut is missing." if "cut off" in reasons else ""
            notes.append(f"{which} have a caveat ({reasons}), but their answers count.{lost}")
        unreliable |= marked & (name != "caveat")
    if unreliable.any() and "response_time" in trials:
        trials = trials.assign(response_time=trials["response_time"].mask(unreliable))
    return trials
