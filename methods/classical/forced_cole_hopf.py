"""Periodic Burgers' equation with a source, marched in the Cole-Hopf variable.

With m the mean of u, u = m - 2 nu (log phi)_x turns it into phi_t + m phi_x = nu phi_xx - V phi,
where V_x is the rest of the source over 2 nu. Chin's (1997) fourth-order splitting takes only
forward steps, so phi stays positive and keeps its relative accuracy over many decades. The
lattice must resolve the heat kernel of half a step, but not the shocks. It is unsuitable where
that kernel is wide, or where phi spans more than a float does.
"""

import math
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical.burgers import is_periodic_burgers
from pipbench.methods.classical.source_series import SourceSeries
from pipbench.methods.numerics.structure import is_periodic
from pipbench.problems.schemes.bases import Waves, chebyshev, convolved, share
from pipbench.problems.schemes.recognition import diffusivity, initial_values, over_probes
from pipbench.problems.schemes.scheme import POINTS_AT_ONCE, Effort, Outcome, Scheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector

WIDEST_STENCIL = 40
"""Nodes to either side."""


class Marched(NamedTuple):
    frames: Annotated[jax.Array, "x t"]
    phi: Annotated[jax.Array, "steps lattice"]
    """Before each step, and without the potential's share of the step before."""
    start: Annotated[jax.Array, "waves"]
    source: Annotated[jax.Array, "times waves"]
    viscosity: jax.Array


class ForcedColeHopfScheme(Scheme):
    """Both counts are rounded up to multiples of the grid's."""

    LADDER = tuple(Effort(c, 1e-9) for c in ((128, 32), (192, 64), (288, 128), (432, 256)))

    @staticmethod
    def fits(equation: Equation) -> bool:
        return is_periodic_burgers(equation) and is_periodic(equation)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        self.space, self.time = space, time = equation.axes
        cells = [axis.size - 1 for axis in equation.axes]
        self.fineness = [-(-count // n) for count, n in zip(effort.counts, cells, strict=True)]
        self.points, self.steps = map(math.prod, zip(self.fineness, cells, strict=True))
        self.spacing, self.dt = space.length / self.points, time.length / self.steps
        self.source = SourceSeries(equation, self.points, effort.tolerance, spare=1)

        lattice = Waves(space, self.points)
        starts, nu = over_probes(
            equation,
            lambda v: (initial_values(equation, 0, [lattice.nodes], v), diffusivity(equation, v)),
        )
        sizes = np.abs(starts @ lattice.analysis.T).max(axis=0)
        modes = int(np.flatnonzero(sizes >= 0.1 * effort.tolerance * sizes.max()).max()) + 5
        self.waves, self.nodes = Waves(space, min(modes | 1, self.points)), lattice.nodes
        self.speed = np.median(np.ptp(starts, axis=1))
        self.reach = math.sqrt(-2 * math.log(effort.tolerance) * max(nu.max(), 0))
        self.offsets = self._offsets(self.dt / 2)
        # From the source's mean at the nodes in time to m, and to its integral, as series.
        series, scale = self.source.line.analysis, time.length / 2
        self.integrals = [
            np.polynomial.chebyshev.chebint(series, n, lbnd=-1, scl=scale) for n in (1, 2)
        ]

    @property
    def bytes_per_instance(self) -> float:
        return 100.0 * self.points * self.steps

    def _offsets(self, duration: float) -> Any:
        """The nodes that a kernel covers, as u carries it and as it spreads."""
        width = (self.speed * duration + self.reach * math.sqrt(2 * duration)) / self.spacing
        width = min(max(math.ceil(width), 2), WIDEST_STENCIL, self.points)
        return np.arange(-width, width + 1)

    def _drift(self, start: jax.Array, source: jax.Array, t: Any, xp: Any) -> tuple[Any, Any]:
        """m, and how far it has carried the solution."""
        gained, moved = (
            chebyshev(self.time, len(series), t, xp) @ series @ source[:, 0]
            for series in self.integrals
        )
        return start[0] + gained, start[0] * (t - self.time.low) + moved

    def compute(self, state: Any, vector: Vector) -> Outcome:
        nu, dt, (across, along) = diffusivity(self.equation, vector), self.dt, self.fineness
        start = self.waves.analysis @ initial_values(self.equation, 0, [self.waves.nodes], vector)
        source, miss = self.source.amounts(vector)
        times = np.linspace(self.time.low, self.time.high, 2 * self.steps + 1)
        means, moved = self._drift(start, source, times, np)
        amounts, waves = self.source.line.reader(times) @ source, self.source.waves
        forces = amounts[:, 1:] @ waves.reader(self.nodes)[:, 1:].T
        potentials = amounts @ waves.reader(self.nodes, derivative=-1).T
        # Each half step is a gain, and then a kernel. The gains at a step's two ends are merged.
        shares = np.tile([1 / 3, 2 / 3], self.steps)[:, None]
        shares[0] = 1 / 6
        corrections = np.tile([0, dt**2 / 48], self.steps)[:, None] * forces[:-1] ** 2
        gains = jnp.exp(shares * (potentials[:-1] + corrections) * (-dt / 2 / nu))
        away = -self.spacing * self.offsets[None] - jnp.diff(moved)[:, None]
        kernels = jnp.exp(away**2 * (-0.5 / dt / nu)) * (
            self.spacing / jnp.sqrt(2 * np.pi * nu * dt)
        )

        def half_step(phi: jax.Array, inputs: Any) -> tuple[Any, Any]:
            return convolved(phi * inputs[0], inputs[1]), phi

        first = jnp.exp(self.waves.reader(self.nodes, derivative=-1) @ start / (-2 * nu))
        last, before = jax.lax.scan(half_step, first, (gains, kernels))
        ends, nodes = slice(2 * along - 1, None, 2 * along), slice(None, None, across)
        weighted = before[ends] * gains[ends]
        moments = jax.vmap(convolved)(weighted, (kernels * away)[ends])
        phi = jnp.vstack([before[2 * along :: 2 * along], last])
        speeds = moments[:, nodes] / phi[:, nodes] * (2 / dt)
        frames = (means[:, None] + dt / 6 * forces[:, nodes])[2 * along :: 2 * along] + speeds
        frames = jnp.vstack([self.waves.reader(self.nodes[nodes]) @ start, frames]).T

        # The kernel's peak, moved by u, must stay clear of the stencil's ends.
        room = self.offsets[-1] * self.spacing - jnp.abs(frames).max() * dt / 2
        cut_off = jnp.exp(-(jnp.maximum(room + self.spacing / 2, 0) ** 2) / (2 * nu * dt))
        aliasing = self.steps * jnp.exp(-2 * np.pi**2 * nu * dt / self.spacing**2)
        tail = miss + share(start[-2:], start, jnp) + cut_off + aliasing
        is_in_range = (phi.min() > 1e-280) & (phi.max() < 1e280)
        marched = Marched(jnp.vstack([frames, frames[:1]]), before[::2], start, source, nu)
        return Outcome(marched, jnp.where(is_in_range, tail, 1.0))

    def on_grid(self, solution: Marched) -> jax.Array:
        return solution.frames

    def at(self, solution: Marched, points: Points, xp: Any = jnp) -> Any:
        values = jax.lax.map(
            lambda point: self._last_leg(solution, point),
            jnp.asarray(points),
            batch_size=POINTS_AT_ONCE,
        )
        return values[:, None]

    def _last_leg(self, solution: Marched, point: jax.Array) -> Any:
        """One kernel from an earlier step, with the Feynman-Kac weight of the straight path, and
        the leading terms for the paths around it. Before the lattice can resolve a kernel, phi's
        first values are taken at closer nodes."""
        (x, t), nu, waves = point, solution.viscosity, self.source.waves
        step = jnp.clip(jnp.floor((t - self.time.low) / self.dt - 0.5), 0, self.steps - 1)
        begun = self.time.low + step * self.dt
        duration = jnp.maximum(t - begun, 1e-10 * self.dt)
        times = begun + duration * np.array([0, 0.5, 1])
        means, moved = self._drift(solution.start, solution.source, times, jnp)
        amounts = self.source.line.reader(times, jnp) @ solution.source
        centre, offsets = x - moved[2] + moved[0], self._offsets(1.5 * self.dt)
        places = jnp.round((centre - self.space.low) / self.spacing) + offsets
        close = centre + offsets * self.spacing * jnp.sqrt(jnp.minimum(2 * duration / self.dt, 1))
        y = jnp.where(step == 0, close, self.space.low + self.spacing * places)
        stored = solution.phi[step.astype(int), places.astype(int) % self.points]
        left = waves.sum(amounts[0], y, -1)
        earlier = -2 * nu * jnp.log(stored) + self.dt / 6 * left
        earlier = jnp.where(step == 0, self.waves.sum(solution.start, y, -1), earlier)

        def log_phi(x: jax.Array) -> Any:
            middle = (y + x) / 2 + moved[1] - (moved[0] + moved[2]) / 2
            potential, force, slope = (waves.sum(amounts[1], middle, n) for n in (-1, 0, 1))
            action = (x - y - moved[2] + moved[0]) ** 2 / (2 * duration)
            action += duration / 6 * (left + 4 * potential + waves.sum(amounts[2], x, -1))
            action += duration**2 * (nu * slope / 6 - duration * (force - amounts[1, 0]) ** 2 / 24)
            return jax.nn.logsumexp((earlier + action) / (-2 * nu))

        return means[2] - 2 * nu * jax.jvp(log_phi, [x], [jnp.ones_like(x)])[1]
