"""What solvers in Fourier modes share: the source's modes, and values from the modes' history."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import dct

from pipbench.methods.contract.compiled import CompiledSolver, Outcome
from pipbench.methods.numerics import chebyshev
from pipbench.methods.numerics.activations import sincos
from pipbench.methods.numerics.head_solver import UNSETTLED
from pipbench.methods.numerics.structure import probes
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats

LEAST_SAMPLES = (32, 16)
MOST_SAMPLES_IN_TIME = 256
STENCIL = 6


class PeriodicSolver(CompiledSolver):
    """Marches the modes of a solution that is periodic in x, and interpolates between steps."""

    outcomes: ClassVar = UNSETTLED | {
        2: chebyshev.UNRESOLVED,
        3: Outcome("the source varies too fast for its samples"),
    }
    stages: ClassVar[tuple[float, ...]]
    """The parts of a step at which `march` needs the source."""
    largest_tail = 3e-2

    def __init__(self, equation: Equation, points: int, steps: int) -> None:
        super().__init__(equation)
        self.space, self.time = equation.axes
        self.points, self.steps, self.dt = points, steps, self.time.length / steps
        self.k = 2 * np.pi / self.space.length * np.arange(points // 2 + 1)
        self.bytes_per_instance = 2.0 * points * steps

    def slopes(self, order: int) -> Any:
        """What a derivative multiplies each mode by. Odd ones of the last cosine are zero."""
        lone = 2 * np.arange(len(self.k)) == self.points
        return np.where(lone & bool(order % 2), 0, (1j * self.k) ** order)

    def _samples_needed(self) -> tuple[int, int]:
        """In x and t, to catch the source. Evaluating it at every step costs more than a solve."""
        nodes = [self.positions(self.points), chebyshev.nodes(self.time, MOST_SAMPLES_IN_TIME)]
        sample = jax.jit(jax.vmap(lambda vector: self.equation.source_over(nodes, vector)))
        values = np.asarray(sample(probes(self.equation)))
        sizes = np.abs(np.fft.rfft(dct(values, 1, axis=2), axis=1))
        _, k, degree = np.nonzero(sizes >= 1e-10 * sizes.max())
        across = min(max(2 * int(k.max(initial=0)) + 8, LEAST_SAMPLES[0]), self.points)
        return across, min(
            max(int(degree.max(initial=0)) + 4, LEAST_SAMPLES[1]), MOST_SAMPLES_IN_TIME
        )

    def prepare(self) -> Any:
        if self.equation.source != 0:
            self.samples = self._samples_needed()
        return jax.jit(lambda: (self._waves(self.space.nodes), self._stencils(self.time.nodes)))()

    def positions(self, count: int) -> Floats:
        return self.space.low + self.space.length * np.arange(count) / count

    def _waves(self, x: Array) -> jax.Array:
        """Maps the real parts of the modes, then their imaginary parts, to values at x."""
        sine, cosine = sincos(jnp.outer(jnp.asarray(self.k), jnp.asarray(x) - self.space.low))
        once = (self.k == 0) | (2 * np.arange(len(self.k)) == self.points)
        weight = np.where(once, 1.0, 2.0)[:, None]
        return jnp.vstack([weight * cosine, -weight * sine])

    def _stencils(self, t: Array) -> tuple[jax.Array, jax.Array]:
        """For each time, the nearest steps and their Lagrange weights."""
        place = (jnp.asarray(t) - self.time.low) / self.dt
        first = jnp.clip(jnp.floor(place) - STENCIL // 2 + 1, 0, self.steps + 1 - STENCIL)
        weights = [
            math.prod((place - first - j) / (i - j) for j in range(STENCIL) if j != i)
            for i in range(STENCIL)
        ]
        return first.astype(int)[:, None] + np.arange(STENCIL), jnp.stack(weights, axis=1)

    def _forcing(self, vector: jax.Array) -> tuple[Any, Any]:
        """The source's low modes at every stage, and whether its samples caught all of it."""
        if self.equation.source == 0:
            return jnp.zeros((self.steps * len(self.stages), 0)), True
        across, along = self.samples
        nodes = [self.positions(across), chebyshev.nodes(self.time, along)]
        samples = self.equation.source_over(nodes, vector)
        modes = jnp.fft.rfft((samples @ chebyshev.analysis(self.time, along).T).T, norm="forward")
        times = self.time.low + self.dt * np.add.outer(np.arange(self.steps), self.stages).ravel()
        domain = self.equation.domain
        spots = np.random.RandomState(0).uniform(domain.low, domain.high, (8, 2))
        waves = np.exp(1j * np.outer(spots[:, 0] - self.space.low, self.k[: modes.shape[1]]))
        waves[:, 1:] *= 2
        guess = (chebyshev.vandermonde(self.time, along, spots[:, 1]) @ modes * waves).real.sum(1)
        miss = jnp.abs(guess - self.equation.source_at(spots, vector)).max()
        return chebyshev.vandermonde(self.time, along, times) @ modes, miss <= 1e-6 * jnp.abs(
            samples
        ).max()

    @abstractmethod
    def march(
        self, start: jax.Array, forcing: jax.Array, vector: jax.Array
    ) -> tuple[jax.Array, Any]:
        """The modes after each step, and whether every step's iteration settled.

        `forcing` has the source's modes at `stages` of each step: (steps, stages, low modes).
        """

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        face = next(face for face in self.equation.faces if face.axis == 1)
        line = tensor_points([self.positions(self.points), np.zeros(1)])
        start = jnp.fft.rfft(self.equation.target_at(face, line, vector), norm="forward")
        forcing, caught = self._forcing(vector)
        later, settled = self.march(
            start, forcing.reshape(self.steps, len(self.stages), forcing.shape[1]), vector
        )
        modes = jnp.vstack([start, later])
        size = jnp.abs(modes[:: max(1, self.steps // 16)])
        resolved = size[:, -4:].max() <= self.largest_tail * size.max()
        return modes, jnp.select(
            [~jnp.asarray(settled), ~jnp.asarray(caught), ~resolved], [1, 3, 2], 0
        )

    def on_grid(self, state: Any, coefficients: jax.Array) -> jax.Array:
        waves, (steps, weights) = state
        frames = (coefficients[steps] * weights[..., None]).sum(axis=1)
        return jnp.ravel((jnp.hstack([frames.real, frames.imag]) @ waves).T)

    def at(self, state: Any, coefficients: jax.Array, points: Array) -> jax.Array:
        steps, weights = self._stencils(points[:, 1])
        every_step = jnp.hstack([coefficients.real, coefficients.imag]) @ self._waves(points[:, 0])
        return (every_step[steps, np.arange(len(points))[:, None]] * weights).sum(axis=1)
