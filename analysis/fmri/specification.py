"""What a first-level model holds: its regressors, contrasts, confounds and limits on motion."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...protocols.errors import InputError
from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.settings import Presets, Settings, one_of, validate

GLMS = Presets(Path(__file__).parents[1] / "paradigms", "GLM")
FROM_PROTOCOL = "protocol"
MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
MAX_REGRESSORS = 200
Levels = Annotated[list[str], Field(min_length=1)]


class Glm(Settings):
    """
    Attributes
    ----------
    phases
        The values of `trial_type` that get a regressor.
    modulators
        For each fitted value, numeric column or `column=level`, the phase that it modulates.
    durations
        Seconds that replace a phase's measured duration.
    by
        One column and its levels. Every regressor is split by it, as `value_self` and `value_other`.
    contrasts
        For each name, a sum or difference of regressors. A split regressor's own name is the mean over its
        levels. By default every modulator, or every phase if there is none.
    standardise
        Divide each modulator by its standard deviation in the participant, at each level of `by`.
    high_pass, smoothing
        The cut-off period in seconds, and the full width at half maximum in mm.
    unbiased_ar
        False takes the residuals' autocorrelation for the noise's, as nilearn does, which inflates z.
    confounds
        Columns of fMRIPrep's table.
    settle
        Seconds left out at the start of each run, beside the volumes that fMRIPrep calls unsteady.
    max_displacement
        Volumes with more framewise displacement, in mm, are censored.
    max_censored
        A participant with a greater share of such volumes is excluded.
    """

    phases: list[str] = Field(min_length=1)
    modulators: dict[str, str] = Field(default={})
    durations: dict[str, Annotated[float, Field(ge=0.1, le=600)]] = Field(default={})
    by: dict[str, Levels] = Field(default={}, max_length=1)
    contrasts: dict[str, str] = Field(default={}, max_length=100)
    standardise: bool = False
    hrf: Literal["spm", "glover"] = "spm"
    high_pass: Annotated[float, Field(ge=32, le=10_000)] = 128.0
    smoothing: Annotated[float, Field(ge=0, le=30)] = 6.0
    unbiased_ar: bool = True
    confounds: list[str] = Field(default=["csf", "white_matter", *MOTION], max_length=200)
    settle: Annotated[float, Field(ge=0, le=120)] = 0.0
    max_displacement: Annotated[float, Field(gt=0)] | Literal[False] = 0.5
    max_censored: Annotated[float, Field(ge=0, le=1)] = 0.15

    @property
    def levels(self) -> list[str]:
        """The levels of `by`; one empty level if nothing is split."""
        return next(iter(self.by.values()), [""])

    @property
    def regressors(self) -> list[str]:
        return [label(name, level) for name in (*self.phases, *self.modulators) for level in self.levels]

    def weights(self) -> dict[str, dict[str, float]]:
        """For each contrast, the weights of its regressors."""
        terms = {name: [name] for name in self.regressors}
        for name in (*self.phases, *self.modulators):
            terms[label(name)] = [label(name, level) for level in self.levels]
        contrasts = self.contrasts or {label(name): label(name) for name in self.modulators or self.phases}
        found = {}
        for name, expression in contrasts.items():
            weights: dict[str, float] = {}
            parts = ["+", *re.split(r"\s+([-+])\s+", expression.strip())]
            for sign, typed in zip(parts[::2], parts[1::2], strict=True):
                if (term := label(typed)) not in terms:
                    raise ValueError(f"contrasts.{name}: no regressor {typed!r}; {one_of(term, terms)}")
                for regressor in terms[term]:
                    weights[regressor] = weights.get(regressor, 0) + float(f"{sign}1") / len(terms[term])
            found[name] = {regressor: weight for regressor, weight in weights.items() if weight}
            if not found[name]:
                raise ValueError(f"contrasts.{name}: its terms cancel")
        return found

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if (len(self.phases) + len(self.modulators)) * len(self.levels) > MAX_REGRESSORS:
            raise ValueError(f"a model may have {MAX_REGRESSORS} regressors at most")
        for key, phases in (("modulators", self.modulators.values()), ("durations", self.durations)):
            for phase in phases:
                if phase not in self.phases:
                    raise ValueError(f"{key}: {phase!r} is not in phases; {one_of(phase, self.phases)}")
        for name in self.contrasts:
            if not re.fullmatch(r"\w{1,100}", name, re.ASCII):
                raise ValueError(f"contrasts: {name!r} names files, so use only letters, digits and _")
        for names in (self.regressors, self.contrasts):
            for name, count in Counter(map(str.lower, names)).items():
                if count > 1:
                    raise ValueError(f"{count} regressors or contrasts would be called {name!r}")
        self.weights()
        return self


def label(name: str, level: str = "") -> str:
    """A regressor's name, which is safe in any file name or command."""
    return re.sub(r"\W", "_", f"{name}_{level}" if level else name, flags=re.ASCII)


def load_glm(source: str | Path | Glm | None, protocol: Protocol | None) -> Glm:
    """A built-in model, a TOML file, or "protocol" for the protocol's `[design]`. None is the paradigm's."""
    if isinstance(source, Glm):
        return source
    if source is None or source == FROM_PROTOCOL:
        if protocol is None:
            raise InputError("sociolab did not record these events, so describe their model with --glm FILE")
        source = None if source else load_paradigm(protocol.paradigm).glm
        if source is None:
            return _from_design(protocol)
    path = GLMS.locate(source)
    return validate(Glm, GLMS.read(path), path)


def _from_design(protocol: Protocol) -> Glm:
    design = protocol.design
    values = design.model_dump(include={"phases", "modulators", "high_pass"})
    values["hrf"] = "spm" if "spm" in design.hrf else "glover"
    values["contrasts"] = {label(text.replace(" - ", "_over_")): text for text in design.weights()}
    return validate(Glm, values, f"the [design] of {protocol.name}")
