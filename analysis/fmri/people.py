"""The design across people that `--effects` describes, from the data set's tables and any others."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.covariates import Covariates
from ...protocols.tables.participants import EXCLUDE, ID, exclusion_reasons, listed
from ..statistics.effects import EffectsDesign, parse_effects
from .maps import Maps
from .names import RunKey

FEWEST_SPARE_PEOPLE = 4


class Regressors:
    """A formula's columns for each person with maps. A table that is named comes before the data set's."""

    def __init__(
        self, maps: Maps, formula: str, tables: Sequence[pd.DataFrame | str | Path], warnings: list[str]
    ) -> None:
        keys = [RunKey.of(run["run"]) for person in maps.people for run in maps.records[person]["runs"]]
        visits = pd.DataFrame([(key.person, key.session) for key in keys], columns=[ID, "session"])
        visits = visits.drop_duplicates(ignore_index=True)
        data = maps.settings["data"]
        given = [*tables, data] if data and Path(data).is_dir() else tables
        sources = [
            Covariates(visits, table, None, warnings)
            if not isinstance(table, pd.DataFrame) and Path(table).is_dir()
            else Covariates(visits, visits, table, warnings)
            for table in given
        ]
        owners = {name: own for own in reversed(sources) for name in own.names(visits) if name != "session"}
        try:
            self.effects = parse_effects(formula, owners)
        except InputError as error:
            raise InputError(
                f"{error}. Further tables or data sets can be given with --participants"
            ) from None
        if self.effects.patterns or not self.effects.columns:
            raise InputError(
                '--effects: name only the predictors, as in "group + age"; --contrast picks maps'
            )
        columns = visits[[ID]].assign(
            **{name: owners[name].column(name, visits) for name in self.effects.columns}
        )
        for name, counts in columns.groupby(ID).nunique().items():
            if (counts > 1).any():
                raise InputError(
                    f"--effects: {name} differs between the sessions of "
                    f"{listed(counts.index[counts > 1])}, which "
                    "the first level averaged. Give `glm first` one session, as in "
                    f"--only ses-{keys[0].session}"
                )
        self.table = columns.groupby(ID).first()
        for own in (own for own in sources if EXCLUDE in own.people):
            if len(
                left := self.table.index.intersection(exclusion_reasons(own.people[EXCLUDE], own.where).index)
            ):
                warnings.append(f"{own.where} excludes {listed(left)}: they are in no test of --effects.")
                self.table = self.table.drop(left)

    def design(self, people: Sequence[str]) -> tuple[list[str], EffectsDesign]:
        """Those of these people who count, and their design."""
        kept = [person for person in people if person in self.table.index]
        design = EffectsDesign(self.effects, self.table.loc[kept].reset_index())
        if len(kept) < len(design.names) + FEWEST_SPARE_PEOPLE:
            raise InputError(
                f"--effects: {len(design.names) - 1} term(s) need {len(design.names) + FEWEST_SPARE_PEOPLE} "
                f"participants, and there are {len(kept)}"
            )
        return kept, design
