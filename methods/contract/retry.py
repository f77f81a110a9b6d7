"""A quick solver, backed by a slower one for the instances that it cannot vouch for."""

import numpy as np

from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.statement.symbols import Floats


class Retrying(Solver):
    """The second attempt is inside the timed call, and `remark` marks it in the record."""

    def __init__(self, first: Solver, second: Solver, remark: str) -> None:
        self.first, self.second, self.remark = first, second, remark

    def setup(self) -> None:
        self.first.setup()
        self.second.setup()

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        solved = self.first.solve(vectors, points)
        if not solved.failures:
            return solved
        values, failures = np.array(solved.values, dtype=float), {}
        for row in solved.failures:  # One at a time, so that only one shape is ever compiled.
            again = self.second.solve(vectors[row : row + 1], points)
            values[row] = again.values[0]
            if again.failures:
                failures[row] = again.failures[0]
        remarks = dict(solved.remarks) | dict.fromkeys(solved.failures, self.remark)
        return Solved(values, failures, remarks)
