"""One value a session against a design of effects."""

from typing import Any

import numpy as np
import pandas as pd

from ...protocols.errors import InputError
from ...protocols.tables.participants import ID
from ..common.arrays import Array
from .mixed import mixed_model
from .mixed.result import wald_table


def regress(values: Array, matrix: Array, people: Any) -> pd.DataFrame:
    """One row for each column of the design. People's sessions share an intercept."""
    known = ~np.isnan(values)
    values, matrix, people = values[known], matrix[known], people[known]
    count, names = len(set(people)), [f"x{index}" for index in range(matrix.shape[1])]
    if len(values) < matrix.shape[1] + 2 or count < 3 or np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        raise InputError("too few people have a value")
    if np.ptp(values) < 1e-12:
        raise InputError("everyone has the same value, so there is no variance to test against")
    if count < len(values):
        table = pd.DataFrame(matrix, columns=names).assign(y=values, **{ID: people})
        fitted = mixed_model(f"y ~ 0 + {' + '.join(names)} + (1 | {ID})", table)
        return fitted.coefficients.assign(
            method="linear mixed model by REML, with Satterthwaite's degrees of freedom"
        )
    solver = np.linalg.pinv(matrix)
    estimates, freedom = solver @ values, len(values) - matrix.shape[1]
    # Patients often vary more than controls, so the errors do not assume one variance (HC3).
    residuals = (values - matrix @ estimates) / np.maximum(1 - np.vecdot(matrix, solver.T), 1e-9)
    table = wald_table(names, estimates, np.linalg.norm(solver * residuals, axis=1), freedom)
    return table.assign(method="least squares with HC3 standard errors")
