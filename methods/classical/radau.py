"""The method of lines: Radau IIA collocation in time, with steps that halve and double.

It is implicit and stiffly accurate, so stiff terms, boundary conditions and unknowns with no
derivative in time need nothing special. Diagonalising the stages (Hairer and Wanner, section IV.8)
leaves one complex system for each pair of them.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from pipbench.methods.classical.discrete import (
    Discrete,
    Failure,
    Solve,
    Stages,
    factored,
    relative_size,
)
from pipbench.methods.contract.kernel import Status
from pipbench.problems.statement.symbols import Floats

TICKS = 2**44
"""Time is counted in whole ticks, so that steps of one length share a factorisation."""
FIRST_STEP, LONGEST_STEP = TICKS >> 5, TICKS >> 2
MOST_ITERATIONS = 10
MOST_STEPS, MOST_VALUES = 20_000, 3e7


class Tableau(NamedTuple):
    nodes: Floats
    slope: Floats
    """From the stages' rises since the step began to their derivatives."""
    analysis: Floats
    """From the stages to Legendre coefficients."""
    rates: Any
    into: Any
    out_of: Any
    """One eigenvalue of `slope` from each conjugate pair, and the maps to and from those modes."""


class History(NamedTuple):
    """A Legendre series for each step, and where each step starts, as a share of the axis."""

    starts: Floats
    series: Annotated[Floats, "steps terms weights"]

    def at(self, shares: Floats) -> Annotated[Floats, "shares weights"]:
        steps = np.clip(np.searchsorted(self.starts, shares, "left") - 1, 0, len(self.series) - 1)
        within = (shares - self.starts[steps]) / np.diff([*self.starts, 1.0])[steps]
        terms = legendre.legvander(2 * within - 1, self.series.shape[1] - 1)
        return np.asarray(
            sum(term[:, None] * self.series[steps, n] for n, term in enumerate(terms.T))
        )


@cache
def tableau(stages: int) -> Tableau:
    """For an even number of stages."""
    nodes = (np.sort(legendre.legroots([0] * (stages - 1) + [-1, 1]).real) + 1) / 2
    nodes[-1] = 1.0
    points = 2 * np.append(0.0, nodes) - 1
    slopes = 2 * legendre.legval(points, legendre.legder(np.eye(stages + 1))).T
    slope = (slopes @ np.linalg.inv(legendre.legvander(points, stages)))[1:, 1:]
    rates, modes = np.linalg.eig(slope)
    kept = rates.imag > 0
    analysis = np.linalg.inv(legendre.legvander(points[1:], stages - 1))
    return Tableau(
        nodes, slope, analysis, rates[kept], np.linalg.inv(modes)[kept], 2 * modes[:, kept]
    )


def march(
    discrete: Discrete,
    start: Annotated[Floats, "time_orders weights"],
    breaks: Floats,
    stages: int,
    tolerance: float,
) -> History:
    """No step crosses one of `breaks`. A step is kept if its last Legendre term is small."""
    table, axis = tableau(stages), discrete.space.equation.axes[-1]
    stops, stepper = np.round(breaks * TICKS).astype(int), _Stepper(discrete, table, tolerance)
    now, step, starts, series = 0, FIRST_STEP, [], []
    sizes = discrete.sizes(start[0][:, None])
    most = min(MOST_STEPS, MOST_VALUES / (stages * start.shape[1]))
    for _ in range(int(2 * most)):
        while now % step or now + step > stops[np.searchsorted(stops, now, "right")]:
            step //= 2
        length = axis.length * step / TICKS
        discrete.move_to(axis.low + axis.length * now / TICKS + length * table.nodes)
        values, error = stepper.solved(start, length, sizes), np.inf
        if values is not None:
            terms, reached = (
                values[0] @ table.analysis.T,
                np.maximum(sizes, discrete.sizes(values[0])),
            )
            error = relative_size(discrete.sizes(terms[:, -2:] * [0.1, 1]), reached) / tolerance
        # What starts from rest as a high or a broken power of t is rough at every scale.
        if values is not None and (error <= 1 or (now < 2**8 and step <= 2**8)):
            starts.append(now / TICKS)
            series.append(terms.T)
            now, start, sizes = now + step, values[..., -1], reached
            if now == TICKS:
                return History(np.array(starts), np.array(series))
            if error * 2**stages < 1 and stepper.was_quick and step < LONGEST_STEP:
                step *= 2
        elif step == 1:
            raise Failure(Status.SINGULAR)
        else:
            step = max(1, step // (2 if error < 4**stages else 4))
        if len(starts) > most:
            break
    raise Failure(Status.LONG_STEP)


class _Stepper:
    """Newton's method for one step, on a Jacobian that is renewed only when it stops serving."""

    def __init__(self, discrete: Discrete, table: Tableau, tolerance: float) -> None:
        self.discrete, self.table, self.tolerance = discrete, table, tolerance
        self.jacobians: Sequence[Any] = ()
        self.solves: dict[float, list[Solve]] = {}
        self.was_quick = True

    def solved(self, start: Floats, length: float, sizes: Floats) -> Stages | None:
        times = length * self.table.nodes
        rises = (
            np.outer(start[1], times) if len(start) > 2 else np.zeros((start.shape[1], len(times)))
        )
        if self.jacobians and self.was_quick:
            found = self._iterated(start, length, sizes, rises)
            if found is not None:
                return found
        self.solves = {}
        try:
            self.jacobians = self.discrete.jacobians(self._stages(start, length, rises))
            return self._iterated(start, length, sizes, rises)
        except Failure:
            self.jacobians = ()
            return None

    def _stages(self, start: Floats, length: float, rises: Floats) -> Stages:
        stages = [start[0][:, None] + rises]
        for order in range(1, len(start)):
            stages.append(rises @ (self.table.slope.T / length))
            rises = stages[-1] - start[order][:, None]
        return np.array(stages)

    def _iterated(
        self, start: Floats, length: float, sizes: Floats, rises: Floats
    ) -> Stages | None:
        discrete, table, last = self.discrete, self.table, np.inf
        if length not in self.solves:
            self.solves[length] = [
                factored(
                    sum((rate / length) ** q * matrix for q, matrix in enumerate(self.jacobians))
                )
                for rate in table.rates
            ]
        for number in range(MOST_ITERATIONS):
            modes = table.into @ discrete.residual(self._stages(start, length, rises)).T
            solved = [solve(right) for solve, right in zip(self.solves[length], modes, strict=True)]
            change = (table.out_of @ np.array(solved)).real.T
            rises = rises - change
            if number < 2:
                sizes = np.maximum(sizes, discrete.sizes(start[0][:, None] + rises))
            size = relative_size(discrete.sizes(change), sizes)
            # What is left is about the last change times the rate at which the changes shrink.
            left = size * min(1.0, 2 * size / last) if number else size
            if left < 1e-3 * self.tolerance or (size > last / 2 and size < 0.1 * self.tolerance):
                self.was_quick = number < 7
                return self._stages(start, length, rises)
            if not size < 2 * last:
                return None
            last = size
        return None
