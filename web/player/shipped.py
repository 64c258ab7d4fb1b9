"""A study as a browser gets it: its steps ready to play, and nothing that the study file keeps private."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...protocols.paradigm import load_paradigm
from ...protocols.protocol import Protocol
from ...protocols.scripts import is_script
from ...protocols.study.file import Factor, FormStep, StudyFile, TaskStep
from ...protocols.study.form import FORM, FormProtocol
from ...protocols.study.steps import StudyStep
from ...protocols.study.study import Study, Variant


class ShippedStudy(Study):
    def __init__(self, shipped: Mapping[str, Any], folder: Path) -> None:
        self.root, self._shipped, self._folder = folder / "data", shipped, folder
        factors = {name: Factor(**factor) for name, factor in shipped["factors"].items()}
        visits = shipped["variants"][0]["visits"]
        self.file = StudyFile.model_construct(name="", factors=factors, visits=visits, steps={})
        self._steps = {}

    def variant(self, levels: Mapping[str, str]) -> Variant:
        found = self.shipped_variant(levels)
        steps = {name: self._step(edition) for name, edition in found["steps"].items()}
        return Variant(found["levels"], self.file.model_copy(update={"visits": found["visits"]}), steps, [])

    def shipped_variant(self, levels: Mapping[str, str]) -> Any:
        fitting = (one for one in self._shipped["variants"] if one["levels"].items() <= levels.items())
        return max(fitting, key=lambda one: len(one["levels"]))

    def _step(self, edition: str) -> StudyStep:
        if edition not in self._steps:
            step = self._shipped["steps"][edition]
            values = dict(step["protocol"])
            for key in ("images", "paradigm") if is_script(values["paradigm"]) else ("images",):
                values[key] = values[key] and str(self._folder / values[key])
            form = values["paradigm"] == FORM
            rules = FormProtocol if form else load_paradigm(values["paradigm"]).only_class("rules", Protocol)
            settings = (FormStep if form else TaskStep).model_construct(**step["settings"])
            self._steps[edition] = StudyStep(
                step["name"], settings, rules.model_validate(values), "laptop", []
            )
        return self._steps[edition]
