"""Gives each unknown of a system its own copy of a body's features.

A head then has a block of weights for each unknown. For one unknown, nothing changes.
"""

from typing import Annotated, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Scored
from pipbench.problems.statement.equation import Equation

BodyTable: TypeAlias = Annotated[jax.Array, "features points"]
Table: TypeAlias = Annotated[jax.Array, "weights unknowns*points"]
"""What each of a head's weights adds to each unknown at each point."""


def for_each_unknown(equation: Equation, table: BodyTable) -> Table:
    count = len(equation.unknowns)
    return table if count == 1 else jnp.kron(jnp.eye(count, dtype=table.dtype), table)


def for_scoring(
    equation: Equation, table: BodyTable
) -> Annotated[jax.Array, "weights points*scored"]:
    if not equation.is_system:
        return table
    picks = np.eye(len(equation.unknowns))[:, equation.scored_numbers]
    spread = picks[:, None, None, :] * table[None, :, :, None]
    return jnp.reshape(spread, (len(picks) * len(table), -1))


def scored_values(equation: Equation, head: Annotated[Any, "weights"], table: BodyTable) -> Scored:
    if not equation.is_system:
        return jnp.asarray(head @ table)
    return jnp.ravel((head.reshape(-1, len(table))[equation.scored_numbers] @ table).T)
