"""Cutler et al. (2021) from the authors' Task_data_trial_by_trial.csv, beside the published values.

    python examples/cutler.py FOLDER [--out DIR]

The trial file alone gives the models and all analyses by age group. Questionnaire scores and the authors' own
estimates are used too, if the folder has participants.tsv and published_parameters.tsv, with the trials.tsv
that says who is who in them.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from published import Value, beside, show
from scipy.special import logsumexp

from sociolab.analysis import Statistics, stats
from sociolab.analysis.fitting.point_fit import PointFit
from sociolab.protocols.tables import read_sheet, read_trials

COLUMNS = Path(__file__).with_name("columns") / "cutler.toml"
TRIALS = "Task_data_trial_by_trial.csv"
AUTHORS_DRAWS = 2000

FITS = {  # log evidence, integrated BIC, exceedance probability
    "1a1b": ("-10949.8", "21889.3", "0.027"),
    "2a1b": ("-10856.7", "21728.9", "0.000"),
    "3a1b": ("-10801.2", "21606.9", "0.973"),
    "3a3b": ("-10976.6", "21946.9", "0.000"),
}
OLDER, OTHER, NOONE = "group[T.older]", "recipient[T.other]", "recipient[T.noone]"
OF_MODELS = [
    *(Value("models", f"model={name}", log_evidence=fit[0], xp=fit[2]) for name, fit in FITS.items()),
    Value("models", "model=3a1b", r2="0.51"),
]
OF_BEHAVIOUR = [
    Value("learning_rate_model", f"term={OLDER}", statistic="-3.73"),
    Value("learning_rate_model", f"term={OTHER}", statistic="-4.79"),
    Value("learning_rate_model", f"term={NOONE}", statistic="-4.57"),
    Value("learning_rate_model", f"term={OLDER}:{OTHER}", statistic="2.29"),
    Value("learning_rate_model", f"term={OLDER}:{NOONE}", statistic="1.15"),
    Value("parameters_between_groups", "measure=alpha_self", W="3512"),
    Value("parameters_between_groups", "measure=alpha_other", W="3042", r="0.07", bf01="4.26"),
    Value("parameters_between_groups", "measure=alpha_noone", W="3241", r="0.13", bf01="2.04"),
    Value("parameters_between_groups", "measure=temperature", W="1511", r="0.40"),
    Value("rates_within_groups", "group=young first=alpha_other", V="659", r="0.47"),
    Value("rates_within_groups", "group=older first=alpha_other", V="1150", r="0.17", bf01="1.08"),
    Value("rates_within_groups", "group=young first=alpha_noone second=alpha_self", V="928"),
    Value("rates_within_groups", "group=older first=alpha_noone second=alpha_self", V="901"),
    Value("rates_within_groups", "group=young second=alpha_other", V="1533", bf01="5.08"),
    Value("rates_within_groups", "group=older second=alpha_other", V="976"),
    Value("rates_and_accuracy", "group=all", r="0.58", lower="0.46", upper="0.68"),
    Value("choice_model", "term=trial", estimate="1.70", statistic="7.97"),
    Value("choice_model", f"term={OLDER}", estimate="-1.20", statistic="-4.84"),
    Value("choice_model", f"term=trial:{OLDER}", estimate="-0.81", statistic="-2.95"),
    Value("choice_model", f"term={OTHER}", estimate="-0.22", statistic="-1.63"),
    Value("choice_model", f"term={NOONE}", estimate="-0.36", statistic="-2.28"),
]
OF_TRAITS = [
    Value("traits_between_groups", "measure=srp_affective", W="3558", r="0.26"),
    Value("trait_correlations", "measure=alpha_other group=older", r="-0.33", p="0.005", p_fdr="0.03"),
    Value("trait_correlations", "measure=alpha_other group=young", r="0.21", p="0.07", p_fdr="0.22"),
    Value("trait_correlations", "measure=other_minus_self group=older", r="-0.25"),
    Value("trait_correlations", "measure=other_minus_self group=young", r="0.11"),
    Value("trait_correlations_between_groups", "measure=alpha_other", z="3.28"),
    Value("trait_correlations_between_groups", "measure=other_minus_self", z="2.18"),
    Value(
        "mediation", "effect=indirect level=older", estimate="0.006", lower="0.001", upper="0.01", p="0.006"
    ),
    Value("mediation", "effect=indirect level=young", estimate="-0.001"),
    Value("mediation_paths", "path=group_to_trait", estimate="-0.41", statistic="-3.23"),
    Value("mediation_paths", "path=total", estimate="0.30", statistic="2.14"),
    Value("mediation_paths", "path=within_older", estimate="-0.24", statistic="-2.97"),
]


def under_authors_ids(folder: Path, name: str) -> pd.DataFrame:
    """A table that is numbered as trials.tsv is. People are recognised by their choices and outcomes."""

    def people(source: Path, columns: Path | None = None) -> "pd.Series[str]":
        trials = read_trials(source, columns=columns).trials
        played = trials["choice"].fillna("missed") + trials["outcome"].fillna(-1).astype(str)
        return played.groupby(trials["participant_id"]).agg(" ".join)

    authors = {played: person for person, played in people(folder / TRIALS, COLUMNS).items()}
    ids = people(folder / "trials.tsv").map(authors)
    table = read_sheet(folder / name)
    return table.assign(participant_id=table["participant_id"].map(ids))


def sampled_bic(fit: PointFit) -> float:
    """Integrated BIC as the authors estimate it, by draws from the group prior: noisy, and biased upwards."""
    likelihood, prior = fit.likelihood, fit.prior
    scores = np.random.default_rng(0).standard_normal((len(prior.mean), AUTHORS_DRAWS, len(likelihood.units)))
    heights = likelihood(prior.mean[:, None] + prior.sd[:, None] * scores, likelihood.units)
    evidence = (logsumexp(heights, axis=0) - np.log(AUTHORS_DRAWS)).sum()
    return float(len(prior.mean) * np.log(likelihood.choices.sum()) - 2 * evidence)


def reproduce(folder: Path, out: Path | None = None) -> tuple[Statistics, pd.DataFrame, pd.DataFrame]:
    """Our analysis, the published values beside ours, and the same for integrated BIC."""
    complete = all(
        (folder / f"{name}.tsv").exists() for name in ("trials", "participants", "published_parameters")
    )
    participants = under_authors_ids(folder, "participants.tsv") if complete else None
    # The column file reads ID 201 as two people, 201a and 201b. Without that line, the file is refused.
    analyse = partial(
        stats,
        folder / TRIALS,
        participants=participants,
        columns=COLUMNS,
        reference="young",
        as_published=True,
    )
    results = {"ours": analyse(out=out)}
    if complete:
        theirs = under_authors_ids(folder, "published_parameters.tsv")
        results["from their estimates"] = analyse(parameters=theirs)
    assert results["ours"].fit is not None
    bic = [
        (fit.model.name, float(FITS[fit.model.name][1]), sampled_bic(fit), fit.integrated_bic[0])
        for fit in results["ours"].fit.fits[0]
        if isinstance(fit, PointFit)
    ]
    return (
        results["ours"],
        beside([*OF_MODELS, *OF_BEHAVIOUR, *(OF_TRAITS if complete else ())], results),
        pd.DataFrame(bic, columns=["integrated BIC", "published", "sampled as theirs", "ours"]),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help=f"the folder that holds {TRIALS}")
    parser.add_argument("--out", type=Path, help="a folder for the tables, figures and report")
    result, values, bic = reproduce(**vars(parser.parse_args()))
    print(result.summary(), show(values), bic.round(1).to_string(index=False), sep="\n\n")
