"""Solvers whose answers exist only on the scoring grid, and are interpolated anywhere else."""

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.solver import Solved
from pipbench.problems.geometry.splines import between_nodes
from pipbench.problems.statement.symbols import Floats


class GridSolver(Compiled):
    """Its kernel needs `on_grid`, and no `at`."""

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        solved = super().solve(vectors, None)
        if points is None:
            return solved
        return solved._replace(
            values=between_nodes(self.kernel.equation.domain, solved.values, points)
        )
