"""What a fit found, and how it was made, in sentences."""

from importlib.metadata import version

import pandas as pd

from ...protocols.paradigm import load_paradigm
from ..models import Parameter, Positive, Rate
from ..statistics.effects import INTERCEPT
from .posterior_fit import PosteriorFit
from .result import FitResult

METHODS = {"bayes": "hierarchical Bayesian sampling", "em": "hierarchical EM", "ml": "maximum likelihood"}
MOST_FINDINGS = 12
_SHOWN = ("parameter", "term", "estimate", "lower", "upper", "ess")


def findings(fit: FitResult) -> list[str]:
    found = [fit.verdict()] if len(fit.models) > 1 else []
    for own in fit.posteriors(fit.best):
        where = "".join(f"For the {value} {name}: " for name, value in own.cohort.level.items())
        found += [f"{where}{sentence}" for sentence in _of_posterior(own)]
    if not fit.posteriors():
        medians = (
            fit.parameters[fit.parameters["model"] == fit.best]
            .groupby("parameter", sort=False)["estimate"]
            .median()
        )
        found.append(
            f"The median estimates of {fit.best} are "
            f"{', '.join(f'{name} {value:.3g}' for name, value in medians.items())}."
        )
    return found


def effect_findings(fit: PosteriorFit, terms: list[str] | None = None) -> list[str]:
    """Of the effects on parameters and on their contrasts whose intervals leave out zero."""
    design, free = fit.cohort.design, fit.model.free
    rows = pd.concat([fit.effects(), fit.contrasts().rename(columns={"contrast": "parameter"})])
    rows = rows[rows["term"].isin(terms or design.names[1:])]
    clear = rows[rows["lower"] * rows["upper"] > 0]
    meanings = dict(zip(design.names, design.meanings, strict=True))
    found = [
        f"The effect of {meanings[row['term']]} on {row['parameter']} is "
        f"{_interval(row, free.get(row['parameter']))}."
        for _, row in clear.head(MOST_FINDINGS).iterrows()
    ]
    if len(rows) and not len(clear):
        return [
            f"No effect of {', '.join(meanings[term] for term in rows['term'].unique())} is clear: all "
            f"{len(rows)} intervals hold zero."
        ]
    return found + [
        f"{len(clear)} of {len(rows)} effects have an interval that leaves out zero; about one in 20 "
        "does so by chance."
    ] * bool(len(rows))


def summary(fit: FitResult) -> str:
    """The notes, the comparison, the effects, the findings and the warnings, as plain text."""
    warnings = fit.warnings()
    hidden = [
        "simulated",
        "frequency",
        *(["bic_int_se", "log_evidence_se", "xp", "r2"] if fit.method == "bayes" else []),
    ]
    table = fit.comparison().drop(columns=hidden, errors="ignore").dropna(axis=1, how="all")
    formats = dict.fromkeys(
        ("log_evidence", "bic", "bic_int", "bic_int_se", "gap", "gap_se"), "{:.1f}".format
    )
    lines = [
        table.to_string(
            index=False,
            formatters=formats | {"ess": "{:.0f}".format},
            float_format="{:.3f}".format,
            na_rep="n/a",
        )
    ]
    if fit.posteriors():
        for title, rows in (("Priors", fit.priors), ("Effects", fit.effects[[*fit.apart, "model", *_SHOWN]])):
            rows = rows[rows["model"] == fit.best].drop(columns=["model", "simulated"], errors="ignore")
            text = rows.to_string(
                index=False, formatters={"ess": "{:.0f}".format}, float_format="{:.3g}".format
            )
            lines += ["", f"{title} of {fit.best}, in link space:", text]
    return "\n".join([*fit.notes, "", *lines, "", *findings(fit), *(f"Warning: {text}" for text in warnings)])


def methods(fit: FitResult) -> str:
    """A paragraph for a paper."""
    paradigm = load_paradigm(fit.protocol.paradigm)
    source = (
        f" of {paradigm.paper}{f' (doi:{paradigm.doi})' if paradigm.doi else ''}" if paradigm.paper else ""
    )
    text = (
        f"Choices in the task {fit.protocol.name}{source} were fitted with "
        f"{', '.join(model.name for model in fit.models)} "
        f"by {METHODS[fit.method]} in sociolab {version('sociolab')}."
    )
    if posteriors := fit.posteriors(fit.best):
        text += " " + _sampling(fit, posteriors)
    elif fit.method == "em":
        text += (
            " The group prior was an independent normal for each parameter in link space (Huys et al. 2011)."
        )
    if len(fit.models) > 1:
        if posteriors:
            text += (
                " Models were compared by the probability of each participant's answers given all the "
                "others', with that participant's parameters integrated out."
            )
        text += (
            " Exceedance probabilities are from random-effects selection (Stephan et al. 2009; Rigoux et "
            "al. 2014)."
        )
    return text


def _sampling(fit: FitResult, posteriors: list[PosteriorFit]) -> str:
    first = posteriors[0]
    sampling, (draws, chains, _) = first.sampling, first.draws.positions.shape
    priors = first.priors().drop(columns=[*fit.apart, "model"]).set_index("parameter")
    worded = priors.apply(lambda row: ", ".join(f"{kind} {prior}" for kind, prior in row.items()), axis=1)
    listed = "; ".join(f"{', '.join(own.index)}: {text}" for text, own in worded.groupby(worded, sort=False))
    sizes, r_hats = zip(*(own.diagnostics for own in posteriors), strict=True)
    kind = "multivariate" if sampling.correlated else "independently"
    mean = (
        f"a mean with the effects {fit.formula} (all factors centred)" if fit.formula else "the group's mean"
    )
    sessions = ", and each session's were normal around its participant's" * first.group.nesting.repeated
    lkj = " (Lewandowski et al. 2009)" * ("correlation" in priors)
    integrated = ", with participants integrated out by importance sampling" * (
        first.draws.sampler == "marginal"
    )
    return (
        f"In link space, each participant's parameters were {kind} normal around {mean}{sessions}. The "
        f"priors of {fit.best} were, with effects counted per change of level or per two SDs: {listed}{lkj}. "
        f"Its posterior was sampled by Hamiltonian Monte Carlo (Neal 2011) with seed {sampling.seed}, in "
        f"{chains} chains of {draws:,} draws{integrated}. The lowest effective sample size was "
        f"{min(sizes):,.0f} and the highest R-hat {max(r_hats):.3f} (Vehtari et al. 2021). Effects are "
        "posterior means with central 95% intervals."
    )


def _of_posterior(fit: PosteriorFit) -> list[str]:
    if not fit.draws.converged:
        return [
            f"There are no findings, because {fit.model.name} did not converge. Do not report its estimates."
        ]
    population, contrasts, free = fit.population(), fit.contrasts(), fit.model.free
    found = effect_findings(fit)
    found.append("The typical participant has " + ", ".join(
        (
            f"{row.parameter} {row.median:.3g} ({row.lower:.3g} to {row.upper:.3g})"
        ) for row in population.itertuples()
    ) + ".")  # fmt: skip
    if len(contrasts):
        overall = contrasts[contrasts["term"] == INTERCEPT]
        clear = overall[overall["lower"] * overall["upper"] > 0]
        found += [
            f"Over everyone, {row['contrast']} is {_interval(row, None)}." for _, row in clear.iterrows()
        ]
        found += ["Over everyone, no difference between parameters is clear."] * clear.empty
    if "reliability" in population:
        found.append("Test-retest reliability is " + ", ".join(
            f"{row.reliability:.2f} ({row.reliability_lower:.2f} to {row.reliability_upper:.2f}) for {name}"
            for name, row in zip(free, population.itertuples(), strict=True)
        ) + ".")  # fmt: skip
    return found


def _interval(row: "pd.Series[float]", parameter: Parameter | None) -> str:
    unit = (
        " logits"
        if isinstance(parameter, Rate)
        else " log units"
        if isinstance(parameter, Positive)
        else " in link space"
    )
    return f"{row['estimate']:+.3g}{unit} (95% interval {row['lower']:.3g} to {row['upper']:.3g})"
