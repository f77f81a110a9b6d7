"""The driven cavity: (u . grad) u + grad p = nu lap u and div u = 0, for u and v.

Newton's method follows the solution up from creeping flow, on a few modes. The whole system then
needs one Jacobian, of its lowest modes, which preconditions an accelerated iteration. With
`anchors`, those two steps are taken in advance at a few points of the ranges, and an instance is
continued from the nearest. It is unsuitable for a wall that still moves at a corner.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import lu_factor, lu_solve
from scipy.cluster.vq import kmeans2

from pipbench.problems.schemes.acceleration import accelerated
from pipbench.problems.schemes.bases import share
from pipbench.problems.schemes.recognition import (
    diffusivity,
    has_form,
    has_no_source,
    is_zero,
    pins_only,
    wall_values,
)
from pipbench.problems.schemes.scheme import Effort, Outcome, TensorScheme
from pipbench.problems.schemes.stream_function import Amounts, Flow, Galerkin
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

COARSE_MODES = 18
LOW_SHARE, LEAST_LOW = 0.6, 12
"""Of the modes along an axis, those that the Jacobian covers."""
FIRST_REYNOLDS, RISE, MOST_NEWTON_STEPS = 100.0, 1.5, 30
MOST_STEPS, MEMORY = 200, 20
SLIDING = ((0, 1, -1.0), (0, 1, 1.0))
"""u at the bottom and at the top."""


class Anchors(NamedTuple):
    places: Annotated[jax.Array, "anchors parameters"]
    """With each range scaled to [-1, 1]."""
    amounts: Annotated[jax.Array, "anchors x_modes y_modes"]
    inverses: tuple[Annotated[jax.Array, "low low"], ...]


class CavityScheme(TensorScheme):
    LADDER = tuple(Effort((count, count), 1e-10) for count in (28, 40, 52, 68, 88))

    @staticmethod
    def fits(equation: Equation) -> bool:
        if len(equation.axes) != 2 or len(equation.unknowns) != 3:
            return False
        (x, y), walls = tuple(equation.domain.letters), wall_values(equation) or {}
        if walls.keys() != set(product((0, 1), (0, 1), (-1.0, 1.0))) or not pins_only(equation, 2):
            return False
        is_scored = list(equation.scored_numbers) == [0, 1]
        if not is_scored or set(equation.derivatives) != {"", x, y, x + x, y + y}:
            return False

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            (u, v, _), nu = jet[""], diffusivity(equation, vector)
            carried = u[None] * jet[x] + v[None] * jet[y] - nu * (jet[x + x] + jet[y + y])
            return carried[0] + jet[x][2], carried[1] + jet[y][2], jet[x][0] + jet[y][1]

        are_still = all(is_zero(equation, walls[key]) for key in walls if key not in SLIDING)
        return are_still and has_form(equation, form) and has_no_source(equation)

    @staticmethod
    def memory(effort: Effort) -> float:
        return (20.0 + 4 * effort.anchors) * (LOW_SHARE**2 * math.prod(effort.counts)) ** 2

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        self.fine = Galerkin(equation.axes, effort.counts, self.dtype)
        counts = [min(count, COARSE_MODES) for count in effort.counts]
        self.coarse = Galerkin(equation.axes, counts, self.dtype)
        x, y = (min(count, max(LEAST_LOW, round(LOW_SHARE * count))) for count in effort.counts)
        self.low = x, y

    @property
    def bytes_per_instance(self) -> float:
        return np.inf  # Each instance has a Jacobian of its own.

    def _flow(self, system: Galerkin, vector: Vector) -> Flow:
        walls, nodes = wall_values(self.equation) or {}, system.x.line.nodes
        points = np.stack([nodes, nodes], axis=1)
        speeds = [self.equation.terms.target(walls[key], points, vector) for key in SLIDING]
        in_modes = system.x.tests[0] @ jnp.stack(speeds, axis=1)
        return Flow(self.cast(diffusivity(self.equation, vector)), self.cast(in_modes))

    def _continued(self, vector: Vector) -> tuple[Amounts, Any]:
        """On the coarse modes, with one step of Newton's method for each rise."""
        system = self.coarse
        flow = self._flow(system, vector)
        speed = jnp.abs(system.x_tables[0] @ flow.walls).max()

        def step(carry: Any) -> Any:
            count, viscosity, amounts, _ = carry
            eased = flow._replace(viscosity=jnp.maximum(viscosity, flow.viscosity))
            miss = (system.residual(eased, amounts) / system.diagonal).astype("float32")
            jacobian = system.jacobian(eased, amounts, system.shape)
            change = jnp.linalg.solve(jacobian, miss.ravel()).reshape(system.shape)
            is_small = jnp.linalg.norm(change) <= 0.02 * jnp.linalg.norm(amounts)
            is_done = is_small & (viscosity <= flow.viscosity)
            return count + 1, viscosity / RISE, amounts - change, is_done

        first = speed * self.equation.axes[0].length / FIRST_REYNOLDS * RISE
        start = (0, first, jnp.zeros(system.shape, self.dtype), jnp.array(False))
        end = jax.lax.while_loop(lambda c: (c[0] < MOST_NEWTON_STEPS) & ~c[3], step, start)
        return self.fine.refined(system, end[2]), end[3]

    def _iterated(
        self, flow: Flow, start: Amounts, invert: Callable[[jax.Array], jax.Array]
    ) -> tuple[Amounts, Any]:
        """The unknowns are weighted as in the flow's energy, by which its error is judged."""
        fine, (x, y) = self.fine, self.low
        weights = fine.diagonal**0.25

        def correction(weighted: jax.Array) -> Any:
            miss = fine.residual(flow, weighted / weights) / fine.diagonal
            low = invert(miss[:x, :y].ravel().astype("float32")).reshape(x, y)
            return -weights * miss.at[:x, :y].set(self.cast(low))

        end, settled = accelerated(
            correction, weights * start, self.effort.tolerance, memory=MEMORY, most_steps=MOST_STEPS
        )
        return end / weights, settled

    def _afresh(self, flow: Flow, vector: Vector) -> tuple[Amounts, Any]:
        start, is_continued = self._continued(vector)
        factors = lu_factor(self.fine.jacobian(flow, start, self.low))
        amounts, settled = self._iterated(flow, start, lambda miss: lu_solve(factors, miss))
        return amounts, is_continued & settled

    def init(self) -> Anchors | tuple[()]:
        if not self.effort.anchors:
            return ()
        space = self.equation.space
        drawn = (2 * space.sample(2048, 0) - space.low - space.high) / (space.high - space.low)
        places = kmeans2(drawn, drawn[: self.effort.anchors], 30, minit="matrix")[0]

        @jax.jit
        def anchor(vector: Vector) -> tuple[Amounts, Any]:
            flow = self._flow(self.fine, vector)
            amounts = self._afresh(flow, vector)[0]
            return amounts, jnp.linalg.inv(self.fine.jacobian(flow, amounts, self.low))

        vectors = space.low + (places + 1) / 2 * (space.high - space.low)
        amounts, inverses = zip(*map(anchor, vectors), strict=True)
        return Anchors(jnp.asarray(places), jnp.asarray(np.stack(amounts)), inverses)

    def compute(self, state: Any, vector: Vector) -> Outcome:
        flow, space = self._flow(self.fine, vector), self.equation.space
        if state:
            place = (2 * vector - space.low - space.high) / (space.high - space.low)
            nearest = jnp.argmin(jnp.sum((state.places - place[None]) ** 2, axis=1))
            inverse = jax.lax.switch(nearest, [lambda own=own: own for own in state.inverses])
            amounts, settled = self._iterated(flow, state.amounts[nearest], lambda m: inverse @ m)
        else:
            amounts, settled = self._afresh(flow, vector)
        u, v = self.fine.velocities(flow, amounts)
        x, y = (self.cast(beam.line.analysis) for beam in (self.fine.x, self.fine.y))
        last_x, last_y = (slice(count + 1, count + 4) for count in self.fine.shape)
        tail = jnp.maximum(share(x[last_x] @ u, u, jnp), share(v @ y[last_y].T, u, jnp))
        return Outcome(jnp.stack([u, v], axis=-1), tail, settled)

    def reader(self, number: int, coordinates: Any, xp: Any) -> Any:
        return (self.fine.x, self.fine.y)[number].line.reader(coordinates, xp)
