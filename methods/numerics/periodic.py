"""What solvers in Fourier modes share: the source's modes, and values from the modes' history."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import dct

from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.numerics import chebyshev
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.geometry.polynomials import vandermonde
from pipbench.problems.schemes.recognition import probes
from pipbench.problems.schemes.trigonometry import sincos
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats, Points, Vector

LEAST_SAMPLES = (32, 16)
MOST_SAMPLES_IN_TIME = 256
STENCIL = 6
LARGEST_TAIL, LARGEST_STEP_ERROR = 3e-2, 0.1


class PeriodicState(NamedTuple):
    """What turns a history of modes into values on the grid."""

    waves: Annotated[jax.Array, "2*modes positions"]
    steps: Annotated[jax.Array, "times stencil"]
    weights: Annotated[jax.Array, "times stencil"]


class Marched(NamedTuple):
    modes: Annotated[jax.Array, "steps modes"]
    settled: Any = True
    step_error: Any = 0.0
    """The estimated error of all the time steps together, as a length of modes."""


class PeriodicKernel(Kernel[PeriodicState]):
    """Marches the modes of a solution that is periodic in x, and interpolates between steps."""

    stages: ClassVar[tuple[float, ...]]
    """The parts of a step at which `march` needs the source."""

    def __init__(self, equation: Equation, points: int, steps: int) -> None:
        self.equation, (self.space, self.time) = equation, equation.axes
        self.points, self.steps, self.dt = points, steps, self.time.length / steps
        self.k = 2 * np.pi / self.space.length * np.arange(points // 2 + 1)
        self.samples = (0, 0) if equation.source == 0 else self._samples_needed()

    @property
    def bytes_per_instance(self) -> float:
        return 2.0 * self.points * self.steps

    def slopes(self, order: int) -> Any:
        """What a derivative multiplies each mode by. Odd ones of the last cosine are zero."""
        lone = 2 * np.arange(len(self.k)) == self.points
        return np.where(lone & bool(order % 2), 0, (1j * self.k) ** order)

    def _samples_needed(self) -> tuple[int, int]:
        """In x and t, to catch the source. Evaluating it at every step costs more than a solve."""
        nodes = [self.positions(self.points), chebyshev.nodes(self.time, MOST_SAMPLES_IN_TIME)]
        sample = jax.jit(jax.vmap(lambda vector: self.equation.source_over(nodes, vector)))
        with jax.enable_x64(True):
            values = np.asarray(sample(probes(self.equation)))
        sizes = np.abs(np.fft.rfft(dct(values, 1, axis=2), axis=1))
        _, k, degree = np.nonzero(sizes >= 1e-10 * sizes.max())
        across = min(max(2 * int(k.max(initial=0)) + 8, LEAST_SAMPLES[0]), self.points)
        return across, min(
            max(int(degree.max(initial=0)) + 4, LEAST_SAMPLES[1]), MOST_SAMPLES_IN_TIME
        )

    def init(self) -> PeriodicState:
        def tabulate() -> tuple[jax.Array, ...]:
            return self._waves(self.space.nodes), *self._stencils(self.time.nodes)

        return PeriodicState(*jax.jit(tabulate)())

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
        return first.astype(int)[:, None] + np.arange(STENCIL)[None], jnp.stack(weights, axis=1)

    def _forcing(self, vector: Vector) -> tuple[Any, Any]:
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
        guess = (vandermonde(self.time, along, spots[:, 1]) @ modes * waves).real.sum(1)
        miss = jnp.abs(guess - self.equation.source_at(spots, vector)).max()
        return vandermonde(self.time, along, times) @ modes, miss <= 1e-6 * jnp.abs(samples).max()

    @abstractmethod
    def march(
        self,
        start: Annotated[jax.Array, "modes"],
        forcing: Annotated[jax.Array, "steps stages low_modes"],
        vector: Vector,
    ) -> Marched: ...

    def compute(self, state: PeriodicState, vector: Vector) -> Computed:
        face = next(face for face in self.equation.faces if face.axis == 1)
        line = tensor_points([self.positions(self.points), np.zeros(1)])
        start = jnp.fft.rfft(self.equation.target_at(face, line, vector), norm="forward")
        forcing, caught = self._forcing(vector)
        marched = self.march(
            start, forcing.reshape(self.steps, len(self.stages), forcing.shape[1]), vector
        )
        modes = jnp.vstack([start, marched.modes])
        size = jnp.abs(modes[:: max(1, self.steps // 16)])
        tail = size[:, -4:].max() / (size.max() + 1e-300)
        step_error = marched.step_error / (jnp.linalg.norm(size, axis=1).max() + 1e-300)
        status = first_failure(
            (marched.settled, Status.UNSETTLED),
            (caught, Status.FAST_SOURCE),
            (tail <= LARGEST_TAIL, Status.UNRESOLVED),
            (step_error <= LARGEST_STEP_ERROR, Status.LONG_STEP),
        )
        return Computed(modes, status, jnp.maximum(tail, step_error))

    def on_grid(self, state: PeriodicState, solution: jax.Array) -> Scored:
        frames = (solution[state.steps] * state.weights[..., None]).sum(axis=1)
        return jnp.ravel((jnp.hstack([frames.real, frames.imag]) @ state.waves).T)

    def at(self, state: PeriodicState, solution: jax.Array, points: Points) -> Scored:
        steps, weights = self._stencils(points[:, 1])
        every_step = jnp.hstack([solution.real, solution.imag]) @ self._waves(points[:, 0])
        return (every_step[steps, np.arange(len(points))[:, None]] * weights).sum(axis=1)
