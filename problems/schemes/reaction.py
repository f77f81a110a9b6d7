"""u_t = nu u_xx + a u - b u^3, periodic in x: Strang splitting, extrapolated to a higher order.

The reaction has a closed form. Over one step the heat kernel is a few nodes wide, so diffusion is
a short stencil, fitted to that kernel for each instance; only a wide one is applied by FFT.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.schemes.bases import Waves, convolved, history_reader, share
from pipbench.problems.schemes.recognition import (
    diffusivity,
    has_form,
    has_no_source,
    initial_faces,
    initial_values,
    left_side,
    over_probes,
)
from pipbench.problems.schemes.scheme import Effort, Outcome, TensorScheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

WIDEST_STENCIL = 24
"""Nodes to either side."""
Flow = Callable[[jax.Array], jax.Array]


def _constants(equation: Equation, vector: Vector) -> tuple[Any, Any, Any]:
    """nu, a and b."""
    one, two = (left_side(equation, vector, {(0, ""): value})[0] for value in (1.0, 2.0))
    cubic = (two - 2 * one) / 6
    return diffusivity(equation, vector), cubic - one, cubic


class ReactionScheme(TensorScheme):
    LADDER = tuple(
        Effort(counts, order=6) for counts in ((512, 40), (1024, 60), (1536, 80), (3072, 160))
    )

    @staticmethod
    def fits(equation: Equation) -> bool:
        x = equation.axes[0].name
        if equation.is_system or set(equation.derivatives) != {"", "t", x + x}:
            return False

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            nu, a, b = _constants(equation, vector)
            return jet["t"] - nu * jet[x + x] - a * jet[""] + b * jet[""] ** 3

        has_start = bool(initial_faces(equation)) and len(equation.faces) == 3
        return has_start and has_form(equation, form) and has_no_source(equation)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        (self.space, self.time), (self.points, self.steps) = equation.axes, effort.counts
        self.nodes = self.space.low + self.space.length * np.arange(self.points) / self.points
        self.spacing, self.dt = self.space.length / self.points, self.time.length / self.steps
        self.largest_nu = over_probes(equation, lambda v: _constants(equation, v)[0]).max()

    def _diffusion(self, nu: jax.Array, dt: float) -> tuple[Flow, Any]:
        """Also how far the stencil is from the heat kernel."""
        digits = -math.log(self.effort.tolerance)
        spread = math.sqrt(2 * max(self.largest_nu, 0) * dt) / self.spacing
        width = math.ceil(math.hypot(spread * math.sqrt(2 * digits), digits / 2))
        if width > min(WIDEST_STENCIL, self.points // 2):
            k = 2 * np.pi * np.fft.rfftfreq(self.points, self.spacing)
            gains = self.cast(jnp.exp(-nu * dt * k**2))
            return lambda u: jnp.fft.irfft(gains * jnp.fft.rfft(u), self.points), 0.0
        # The fit is closest on long waves, which hold most of a solution.
        angles = np.pi * (np.arange(3 * width) + 0.5) / (3 * width)
        weights = np.exp(-digits * angles / np.pi)
        symbols = weights[:, None] * (2 * np.cos(np.outer(angles, np.arange(1, width + 1))) - 2)
        wanted = weights * jnp.expm1(-nu * dt * (angles / self.spacing) ** 2)
        fitted = np.linalg.pinv(symbols) @ wanted
        taps = self.cast(jnp.concatenate([fitted[::-1], 1 - 2 * fitted.sum()[None], fitted]))
        return lambda u: convolved(u, taps), jnp.abs(symbols @ fitted - wanted).max()

    def _reaction(self, a: jax.Array, b: jax.Array, dt: float) -> Flow:
        exponent = jnp.where(a == 0, 1e-100, 2 * a * dt)
        growth = self.cast(jnp.exp(a * dt))
        limit = self.cast(2 * b * dt * jnp.expm1(exponent) / exponent)
        return lambda u: growth * u * jax.lax.rsqrt(1 + limit * u * u)

    def compute(self, state: Any, vector: Vector) -> Outcome:
        nu, a, b = _constants(self.equation, vector)
        parts = range(1, self.effort.order // 2 + 1)
        diffusions = {n: self._diffusion(nu, self.dt / n) for n in parts}
        halves = {n: self._reaction(a, b, self.dt / n / 2) for n in parts}
        wholes = {n: self._reaction(a, b, self.dt / n) for n in parts}

        def in_parts(u: jax.Array, n: int) -> jax.Array:
            u = diffusions[n][0](halves[n](u))
            for _ in range(n - 1):
                u = diffusions[n][0](wholes[n](u))
            return halves[n](u)

        def step(u: jax.Array, _: None) -> tuple[Any, Any]:
            weights = [math.prod(n * n / (n * n - m * m) for m in parts if m != n) for n in parts]
            new = sum(w * in_parts(u, n) for w, n in zip(weights, parts, strict=True))
            return new, new

        start = self.cast(initial_values(self.equation, 0, [self.nodes], vector))
        end, later = jax.lax.scan(step, start, length=self.steps)
        shortest = Waves(self.space, self.points).analysis[-8:]
        misfit = self.steps * sum(misfit for _, misfit in diffusions.values())
        tail = share(self.cast(shortest) @ end, end, jnp) + misfit
        return Outcome(jnp.vstack([start, later]).T[..., None], tail)

    def reader(self, number: int, coordinates: Any, xp: Any) -> Any:
        if number == 1:
            return history_reader(self.time, self.steps, coordinates, xp)
        # The trigonometric interpolant's cardinal function.
        turns = (coordinates[:, None] - self.nodes[None]) / self.space.length
        turns -= xp.round(turns)
        even = xp.cos(np.pi * turns) if self.points % 2 == 0 else 1.0
        return even * xp.sinc(self.points * turns) / xp.sinc(turns)
