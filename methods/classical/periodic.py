"""What solvers in Fourier modes share: the source's modes, and values from the modes' history."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical.source_series import SourceSeries
from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.schemes.bases import nearest_steps
from pipbench.problems.schemes.trigonometry import sincos
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats, Points, Vector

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
        self.source = None if equation.source == 0 else SourceSeries(equation, points, 1e-10, 5)

    @property
    def bytes_per_instance(self) -> float:
        return 2.0 * self.points * self.steps

    def slopes(self, order: int) -> Any:
        """What a derivative multiplies each mode by. Odd ones of the last cosine are zero."""
        lone = 2 * np.arange(len(self.k)) == self.points
        return np.where(lone & bool(order % 2), 0, (1j * self.k) ** order)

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
        return nearest_steps(self.time, self.steps, jnp.asarray(t), STENCIL, jnp)

    def _forcing(self, vector: Vector) -> tuple[Any, Any]:
        """The source's low modes at every stage, and whether its samples caught all of it."""
        if self.source is None:
            return jnp.zeros((self.steps * len(self.stages), 0)), True
        amounts, miss = self.source.amounts(vector)
        modes = jnp.hstack([amounts[:, :1], (amounts[:, 1::2] - 1j * amounts[:, 2::2]) / 2])
        times = self.time.low + self.dt * np.add.outer(np.arange(self.steps), self.stages).ravel()
        return self.source.line.reader(times) @ modes, miss <= 1e-6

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
