"""Has a solver answer whole test sets, in blocks that bound the memory which that takes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pipbench.core.errors import describe
from pipbench.core.progress import progress
from pipbench.harness.running.fitted import Fitted
from pipbench.harness.running.timing import Stopwatch
from pipbench.methods import Solved
from pipbench.problems.data.labeller import VALUES_IN_A_BLOCK
from pipbench.problems.statement.symbols import Floats, Values


class Answered(NamedTuple):
    solved: Solved
    size: int
    seconds: float
    """Both of the first block."""


def in_blocks(
    watch: Stopwatch, solver: Fitted, instances: Sequence[Values], points: Floats | None = None
) -> Answered:
    size = max(1, VALUES_IN_A_BLOCK // solver.plan.problem.values_on_grid)
    first, seconds = watch.time(solver.solve, instances[:size], points)
    if len(instances) <= size:
        return Answered(first, len(instances), seconds)
    values = np.empty((len(instances), *first.values.shape[1:]))
    failures, remarks = dict(first.failures), dict(first.remarks)
    values[:size], starts = first.values, range(size, len(instances), size)
    for start in progress(starts, "Solving", len(starts)):
        block = watch.time(solver.solve, instances[start : start + size], points)[0]
        values[start : start + size] = block.values
        failures |= {start + row: cause for row, cause in block.failures.items()}
        remarks |= {start + row: remark for row, remark in block.remarks.items()}
    return Answered(Solved(values, failures, remarks), size, seconds)


def out_of_range(watch: Stopwatch, solver: Fitted, vectors: Floats) -> Solved | None:
    """A solver that was not made for these may even crash on one. That fails only the instance."""
    if not len(vectors):
        return None
    instances = [solver.equation.space.unpack(vector) for vector in vectors]
    if not solver.coverage:
        with suppress(Exception):
            return in_blocks(watch, solver, instances).solved
    shape = (len(solver.equation.domain.grid), *solver.equation.value_shape)
    values, failures = np.full((len(vectors), *shape), np.nan), {}
    for row, one in enumerate(progress(instances, "Solving out of range", len(instances))):
        try:
            solved = watch.time(solver.solve, [one])[0]
        except Exception as error:
            failures[row] = describe(error)
            continue
        values[row] = solved.values[0]
        if solved.failures:
            failures[row] = solved.failures[0]
    return Solved(values, failures)
