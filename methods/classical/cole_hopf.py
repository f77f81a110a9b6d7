"""Burgers' equation from an odd state, with no source, by the Cole-Hopf transform.

u is a mean of its first values, weighted by the heat kernel times phi = exp(-int u / (2 nu)). No
layer has to be resolved, and no step is taken. On a lattice that holds the grid, all those means
are one matrix product. It is unsuitable once phi spans more than a float does, near Re = 4,000.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical.burgers import has_odd_start, is_periodic_burgers
from pipbench.problems.schemes.bases import Waves, share
from pipbench.problems.schemes.recognition import diffusivity, initial_values, over_probes
from pipbench.problems.schemes.scheme import POINTS_AT_ONCE, Effort, Outcome, Scheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector

WIDEST_EXPONENT = 650
WINDOW = 100
"""Off the grid, a mean reaches out to where the heat kernel has fallen by a further e^-25."""


class Start(NamedTuple):
    values: jax.Array
    """On the lattice."""
    exponent: jax.Array
    """The logarithm of phi there."""
    viscosity: jax.Array


class ColeHopfScheme(Scheme):
    """The first count is of the nodes in a mean. It is rounded up to suit the grid."""

    LADDER = tuple(Effort((nodes, 1)) for nodes in (128, 256, 512, 1024))

    @staticmethod
    def fits(equation: Equation) -> bool:
        return is_periodic_burgers(equation) and equation.source == 0 and has_odd_start(equation)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        self.space, self.time = equation.axes
        cells, wanted = self.space.size - 1, effort.counts[0]
        self.fineness = -(-wanted // cells)
        self.stride = max(n for n in range(1, max(1, cells // wanted) + 1) if cells % n == 0)
        self.lattice = Waves(self.space, cells * self.fineness)
        sizes = np.abs(over_probes(equation, self._values) @ self.lattice.analysis.T).max(axis=0)
        modes = min(int(np.flatnonzero(sizes >= 1e-13 * sizes.max()).max()) + 5, len(sizes))
        self.waves = Waves(self.space, len(sizes), modes)

    def _values(self, vector: Vector) -> jax.Array:
        return initial_values(self.equation, 0, [self.lattice.nodes], vector)

    def compute(self, state: Any, vector: Vector) -> Outcome:
        values, nu, waves = self._values(vector), diffusivity(self.equation, vector), self.waves
        amounts = waves.analysis @ values
        exponent = waves.reader(waves.nodes, derivative=-1) @ amounts / (-2 * nu)
        span = exponent.max() - exponent.min()
        start = Start(values, exponent - exponent.max() + span / 2, nu)
        # The trapezoid rule misses by little unless the first time's kernel is narrower than its
        # spacing, and then by about how much u changes between two nodes.
        spacing = self.stride * self.space.length / len(values)
        first = self.time.length / (self.time.size - 1)
        change = share(jnp.diff(values[:: self.stride]), values, jnp) / self.time.size
        aliasing = change * jnp.exp(-4 * np.pi**2 * nu * first / spacing**2)
        cut_off = jnp.exp(span - self.space.length**2 / (4 * nu * self.time.length))
        lost = share(waves.synthesis @ amounts - values, values, jnp)
        return Outcome(start, jnp.where(span < WIDEST_EXPONENT, aliasing + cut_off + lost, 1.0))

    def on_grid(self, solution: Start) -> jax.Array:
        """On the first half of the axis. The kernel is folded onto half a period too."""
        count, length = len(solution.values), self.space.length
        here = self.fineness * np.arange((self.space.size + 1) // 2)
        away = np.arange(0, count // 2 + 1, self.stride)
        distances, times = length * away / count, self.time.nodes[1:] - self.time.low
        folds = np.where((away == 0) | (2 * away == count), 0.5, 1.0)
        near, far = (-np.outer(d**2, 0.25 / times) for d in (distances, length - distances))
        rate = 1 / solution.viscosity
        kernel = folds[:, None] * (jnp.exp(near * rate) + jnp.exp(far * rate))
        phi = jnp.exp(solution.exponent)
        both = jnp.stack([phi * solution.values, phi])
        ahead, behind = (np.add.outer(here, sign * away) % count for sign in (1, -1))
        top, bottom = (both[:, ahead] + both[:, behind]) @ kernel
        half = jnp.hstack([solution.values[here, None], top / bottom])
        return jnp.vstack([half, -half[: self.space.size // 2][::-1]])

    def at(self, solution: Start, points: Points, xp: Any = jnp) -> Any:
        """Each point has nodes of its own, which close in on it as its time goes to the start."""
        amounts, nu = self.waves.analysis @ solution.values, solution.viscosity
        offsets = np.linspace(-1, 1, 2 * len(solution.values) // self.stride + 1)

        def one(point: jax.Array) -> Any:
            t = jnp.maximum(point[1] - self.time.low, 1e-200)
            window = t * jnp.abs(solution.values).max() + jnp.sqrt(WINDOW * nu * t)
            away = window * offsets
            values, integrals = (self.waves.sum(amounts, point[0] - away, n) for n in (0, -1))
            return jax.nn.softmax(-(away**2 / (2 * t) + integrals) / (2 * nu)) @ values

        return jax.lax.map(one, jnp.asarray(points), batch_size=POINTS_AT_ONCE)[:, None]
