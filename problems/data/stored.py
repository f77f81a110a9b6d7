"""A reference that exists only as arrays on the grid, such as another code's output."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.pointwise import AS_A_REAL_SYSTEM
from pipbench.problems.statement.symbols import Floats


@dataclass(frozen=True, eq=False)
class Stored:
    """Solved instances, one to a row: the pool, then the test set, then any for validation.

    `parameters` maps each name to its value in every instance. `values` has the shape
    (instances, grid points) or (instances, *grid shape), followed in a system by the scored
    unknowns. In the second form, what lies outside a region is ignored.
    """

    parameters: Mapping[str, ArrayLike]
    values: ArrayLike

    def table(self, equation: Equation) -> tuple[Floats, Floats]:
        """The checked parameter vectors and flat solutions."""
        if np.iscomplexobj(self.values):
            raise InputError(f"The stored values are complex. {AS_A_REAL_SYSTEM}.")
        values = np.array(self.values, dtype=float, ndmin=1)
        domain, each = equation.domain, equation.value_shape
        whole, flat = (*domain.shape, *each), (len(domain.grid), *each)
        if values.shape[1:] not in (whole, flat):
            raise InputError(
                f"Stored values have shape {values.shape}; each instance must have shape "
                f"{whole} or {flat}."
            )
        values = values[:, domain.grid_mask] if values.shape[1:] == whole else values
        if len(broken := np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))):
            raise InputError(f"Stored instance {broken[0]} has a value that is not finite.")
        columns = {name: np.atleast_1d(column) for name, column in self.parameters.items()}
        for name, column in columns.items():
            if len(column) != len(values):
                raise InputError(
                    f"Stored parameter {name!r} has {len(column)} rows for {len(values)} solutions."
                )
        rows = [{name: column[i] for name, column in columns.items()} for i in range(len(values))]
        return equation.space.pack(rows), values
