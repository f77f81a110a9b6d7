"""A quick solver, backed by a slower one for the instances that it cannot vouch for."""

from collections.abc import Callable

import numpy as np

from pipbench.methods.contract.compiled import Compiled, Doubts
from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.statement.symbols import Floats


class Retrying(Solver):
    """The second attempt is inside the timed call, and `remark` marks it in the record."""

    def __init__(self, first: Compiled, second: Solver, remark: str) -> None:
        self.first, self.second, self.remark = first, second, remark

    def setup(self) -> None:
        self.first.setup()
        self.second.setup()

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        solved = self.first.solve(vectors, points)
        return retried(solved, lambda row: self.second.solve(vectors[[row]], points), self.remark)

    def assess(self, vectors: Floats, points: Floats | None) -> tuple[Solved, Doubts]:
        solved, first_doubts = self.first.assess(vectors, points)
        doubts = first_doubts.copy()

        def again(row: int) -> Solved:
            if not isinstance(self.second, Compiled):
                return self.second.solve(vectors[[row]], points)
            second, (doubts[row],) = self.second.assess(vectors[[row]], points)
            return second

        return retried(solved, again, self.remark), doubts


def retried(solved: Solved, again: Callable[[int], Solved], remark: str) -> Solved:
    """With each failed row replaced. One at a time, so that only one shape is ever compiled."""
    if not solved.failures:
        return solved
    values, failures = np.array(solved.values, dtype=float), {}
    for row in solved.failures:
        second = again(row)
        values[row] = second.values[0]
        if second.failures:
            failures[row] = second.failures[0]
    return Solved(values, failures, dict(solved.remarks) | dict.fromkeys(solved.failures, remark))
