"""The general classical solver: splines on a mesh that it refines, and Radau in time.

It solves each instance at two degrees, and answers only once the two agree. It runs on the host.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipbench.methods.classical.discrete import Discrete, Failure, Solve, factored
from pipbench.methods.classical.mesh import Mesh, data_mesh, merged
from pipbench.methods.classical.pointwise import Pointwise
from pipbench.methods.classical.radau import History, march
from pipbench.methods.classical.solution import Answer, Solution
from pipbench.methods.classical.space import Space, is_square
from pipbench.methods.classical.starts import first_guess, initial_state
from pipbench.methods.classical.steady import solve_steady
from pipbench.methods.contract.kernel import Status
from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.cpu import on_cpu
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats
from pipbench.problems.statement.uniqueness import indeterminacy, marching_axis

AIM, AT_THE_LIMIT = 1e-2, 0.05
"""The two degrees should agree to the first share of `largest_error`, and must to the second.
Near a small hole, the error can be several times the gap between them."""
DEGREES = {0: 0, 1: 8, 2: 6, 3: 4}
FIRST_ELEMENTS = {1: 4, 2: 2, 3: 1}
FIRST_ELEMENTS_IN_LEAST_SQUARES = 8
MOST_WEIGHTS = {(1, False): 40_000, (1, True): 6000, (2, False): 30_000, (2, True): 5000}
"""By the number of axes across, and whether there is another to march along."""
MOST_ROUNDS, MOST_FAILURES = 24, 3
SNAPSHOTS = 24
ADVICE = {
    Status.UNRESOLVED: "it is at its largest mesh, so raise `largest_error`",
    Status.LONG_STEP: "it is at its most steps, so raise `largest_error`",
    Status.UNSETTLED: "the problem may have no solution here",
}


class Effort(NamedTuple):
    mesh: Mesh
    time_tolerance: float


class AdaptiveSolver(Solver):
    """Unsuitable beyond three axes across, and for shocks, or corners at which u is singular."""

    remark = "solved on an adapted mesh"

    def __init__(self, equation: Equation, largest_error: float) -> None:
        self.equation, self.largest_error = equation, largest_error
        last = len(equation.axes) - 1
        initial = [face for face in equation.faces if last in face.pins]
        is_plain = all(
            set(face.derivative or "") <= {equation.axes[last].name} and not face.term
            for face in initial
        )
        self.marches = marching_axis(equation) is not None and is_plain
        self.across = len(equation.axes) - self.marches
        self.square = is_square(equation, self.across)
        self.degree = DEGREES.get(self.across, 3) + (
            2 if self.square and (self.across, self.marches) == (2, False) else 0
        )
        most = MOST_WEIGHTS.get((self.across, self.marches), 5000)
        self.most_weights = most if self.square else most / 3
        self._space = lru_cache(4)(self._new_space)
        self._fixed_solve = lru_cache(4)(self._new_fixed_solve)

    def setup(self) -> None:
        """Finds the mesh for the middle of the ranges, from which every instance starts."""
        self.fault = indeterminacy(self.equation)
        count = (
            FIRST_ELEMENTS.get(self.across, 1) if self.square else FIRST_ELEMENTS_IN_LEAST_SQUARES
        )
        self.effort = Effort(
            [np.linspace(0, 1, count + 1)] * self.across, 3 * AIM * self.largest_error
        )
        self.pointwise, self.work = Pointwise(self.equation), 0.0
        if self.fault is None:
            with on_cpu(), np.errstate(all="ignore"):
                self.pointwise.compile()
                self.effort = self._refined(self.equation.space.typical, self.equation.domain.grid)[
                    2
                ]

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        at = self.equation.domain.grid if points is None else points
        values, failures = (
            np.full((len(vectors), len(at), len(self.equation.scored_names)), np.nan),
            {},
        )
        for row, vector in enumerate(vectors):
            if self.fault:
                failures[row] = self.fault
                continue
            with on_cpu(), np.errstate(all="ignore"):
                values[row], status, _ = self._refined(vector, at)
            if status != Status.SOLVED:
                failures[row] = status.explained(ADVICE)
        return Solved(values.reshape(len(vectors), len(at), *self.equation.value_shape), failures)

    def _refined(self, vector: Floats, points: Floats) -> tuple[Answer | float, Status, Effort]:
        """The answer at `points`, how it went, and the effort that it took."""
        data = data_mesh(self.pointwise, vector)
        effort = self.effort._replace(mesh=merged(self.effort.mesh, data[: self.across]))
        if self._space_of(effort.mesh, 2).size > 2 * self.most_weights:
            return np.nan, Status.UNRESOLVED, self.effort
        answer: Answer | float
        fine, answer, gap, failures = None, np.nan, np.inf, 0
        for _ in range(MOST_ROUNDS):
            try:
                coarse = self._solved(vector, effort, 0, data[-1], fine)
                fine = self._solved(vector, effort, 2, data[-1], coarse)
            except Failure as failure:
                fine, failures = None, failures + 1
                more = effort._replace(mesh=[_halved(own, True) for own in effort.mesh])
                if failures == MOST_FAILURES or not self.across or not self._fits(more):
                    return np.nan, failure.status, self.effort
                effort = more
                continue
            last_gap, (answer, gap) = gap, self._compared(vector, coarse, fine, points)
            more = self._more(effort, fine, gap, has_stalled=gap > last_gap / 3)
            if gap <= AIM * self.largest_error or not self._fits(more):
                break
            effort = more
        is_close = gap <= AT_THE_LIMIT * self.largest_error
        return answer, Status.SOLVED if is_close else Status.UNRESOLVED, effort

    def _fits(self, effort: Effort) -> bool:
        is_coarse = all(np.diff(own).min() > 1e-12 for own in effort.mesh)
        return (
            is_coarse
            and effort.time_tolerance > 1e-13
            and self._space_of(effort.mesh, 2).size <= self.most_weights
        )

    def _more(self, effort: Effort, fine: Solution, gap: float, has_stalled: bool) -> Effort:
        """A finer mesh where it is rough; shorter steps if it is not, or if that did not help."""
        # Splines outside a region say nothing of the error, and halving a plane is a costly step.
        if self.equation.domain.region or (self.marches and self.across > 1 and not self.square):
            counts = [round(1.4 * (len(own) - 1)) for own in effort.mesh]
            mesh = [
                np.interp(np.linspace(0, 1, n + 1), np.linspace(0, 1, len(own)), own)
                for n, own in zip(counts, effort.mesh, strict=True)
            ]
            return Effort(mesh, effort.time_tolerance / 2)
        moments = (np.arange(SNAPSHOTS) + 1) / SNAPSHOTS
        weights = fine.weights.at(moments) if isinstance(fine.weights, History) else fine.weights
        roughness = fine.space.roughness(np.atleast_2d(weights))
        worst = max((float(own.max()) for own in roughness), default=0.0)
        mesh, tolerance = effort
        if not self.across or (self.marches and self.square and worst < 1e-3 * gap):
            return Effort(mesh, tolerance / 30)
        enough = min(AIM * self.largest_error, 0.3 * worst) if self.square else 0
        least = max(0.01 * worst, enough)
        mesh = [_halved(own, rough >= least) for own, rough in zip(mesh, roughness, strict=True)]
        is_in_time = self.marches and has_stalled and gap < 1e3 * tolerance
        return Effort(mesh, tolerance / 10 if is_in_time else tolerance)

    def _compared(
        self, vector: Floats, coarse: Solution, fine: Solution, points: Floats
    ) -> tuple[Answer, float]:
        """The finer answer, and the relative gap: the larger of the grid's and that at `points`."""
        grid = self.equation.domain.grid
        rough, answer = (own.at(self.pointwise, vector, grid) for own in (coarse, fine))
        size = np.sqrt(np.mean(answer**2)) + 1e-300
        gap = np.sqrt(np.mean((rough - answer) ** 2)) / size
        if points is not grid:
            rough, answer = (own.at(self.pointwise, vector, points) for own in (coarse, fine))
            size = max(size, np.sqrt(np.mean(answer**2)))
            gap = np.maximum(gap, np.sqrt(np.mean((rough - answer) ** 2)) / size)
        return answer, float(np.nan_to_num(gap, nan=np.inf))

    def _solved(
        self, vector: Floats, effort: Effort, extra: int, breaks: Floats, near: Solution | None
    ) -> Solution:
        space, tolerance = self._space_of(effort.mesh, extra), effort.time_tolerance
        discrete = Discrete(self.pointwise, space, vector)
        self.work = max(self.work, space.size * self.across**2)
        if self.marches:
            stages = (6 if self.across else 10) + extra
            start = initial_state(discrete)
            history = march(discrete, start, breaks, stages, tolerance / (10 if extra else 1))
            self.work = max(
                self.work, len(history.starts) * (100 + space.size * self.across**2) / 10
            )
            return Solution(space, history)
        if near and not isinstance(near.weights, History):
            guess = space.carried_over(near.space, near.weights)
        else:
            guess = first_guess(discrete)
        is_fixed = self.equation.nonlinear is None and not self.equation.operator_parameters
        solve = self._fixed_solve(space) if is_fixed else None
        return Solution(space, solve_steady(discrete, guess, 1e-3 * tolerance, solve))

    def _space_of(self, mesh: Mesh, extra: int) -> Space:
        return self._space(tuple(own.tobytes() for own in mesh), extra)

    def _new_space(self, mesh: tuple[bytes, ...], extra: int) -> Space:
        return Space(
            self.equation, list(map(np.frombuffer, mesh)), self.degree + extra, self.square
        )

    def _new_fixed_solve(self, space: Space) -> Solve:
        discrete = Discrete(self.pointwise, space, self.equation.space.high)
        discrete.move_to(np.zeros(1))
        return factored(discrete.jacobians(np.zeros((1, space.size, 1)))[0])


def _halved(breaks: Floats, which: object) -> Floats:
    middles = (breaks[1:] + breaks[:-1]) / 2
    return np.union1d(breaks, middles[np.broadcast_to(which, len(middles))])  # type: ignore[call-overload]
