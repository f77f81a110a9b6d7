"""Reptile (Nichol et al., arXiv:1803.02999) for PINNs (Liu et al., arXiv:2107.10991).

Offline, a network takes a few steps on one labelled instance after another, on its residual and
its label, and the starting weights move part of the way to where they ended. A new instance gets
the same few steps on its residual alone. They are damped Gauss-Newton steps, since in equal time
Adam's barely leave the start. It is unsuitable for shocks and for many waves.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import cho_solve

from pipbench.core.progress import progress
from pipbench.methods.automatic.window import Units
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.supervised import in_float32
from pipbench.methods.operators.physics import PhysicsLoss, PhysicsSettings
from pipbench.methods.operators.trunk import TrunkSettings, levels_of, units_of
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

Flat = Annotated[jax.Array, "weights"]
Label = Annotated[jax.Array, "points scored"] | None

LENGTHS = np.array([1, 0.5, 0.2, 0.05, 0], "float32")
"""The shares of a step that are tried, and what each does to the damping if it is the best."""
NEXT_DAMPING = np.array([0.2, 1, 4, 10, 30], "float32")
LABEL_POINTS = 96
SLOW_WORK = 2e9
"""An instance takes about half a second for so many operations in its Gram matrices."""
LEAST_DAMPING = 1e-6
"""Against the mean squared length of a row. Less would be lost in float32."""


@dataclass(frozen=True, kw_only=True)
class ReptileSettings(TrunkSettings, PhysicsSettings):
    widths: tuple[int, ...] = like(TrunkSettings, "widths", (24, 24))
    steps: int = setting(100, 0, 1e7, help="Instances to meta-train on", steps=True)
    inner_steps: int = setting(8, 1, 1e4, help="Steps on each of those, and on a new instance")
    meta_rate: float = setting(
        0.5, 1e-6, 1, help="The first share of the way; it falls to zero", search=5
    )
    damping: float = setting(1e-2, 1e-6, 1e6, help="Of an instance's first step", search=100)
    label_weight: float = setting(1.0, 0, 1e6, help="Of a label; conditions have 1", search=10)
    points: int = like(PhysicsSettings, "points", 192)
    face_points: int = like(PhysicsSettings, "face_points", 24)


class Rows(NamedTuple):
    """A least-squares problem: the points and derivatives that it reads, and its misses."""

    wanted: list[tuple[jax.Array, Sequence[str]]]
    misses: Callable[[Sequence[Jet]], jax.Array]


class Adapted(NamedTuple):
    weights: Flat
    damping: jax.Array
    loss: jax.Array


class ReptileKernel(Kernel[Flat]):
    """From the `units`, and the starting `weights`."""

    uses_one_core = True

    def __init__(self, equation: Equation, settings: ReptileSettings, learned: Learned) -> None:
        self.equation, self.settings, units = equation, settings, Units(**learned["units"])
        self.body, self.physics = settings.body(equation), PhysicsLoss(equation, settings, units)
        self.scales = in_float32(units.unknowns[:, None])
        self.start, self.unravel = ravel_pytree(learned["weights"])

    @property
    def bytes_per_instance(self) -> float:
        return np.inf  # It calls LAPACK, and so must not be batched: see `uses_one_core`.

    def init(self) -> Flat:
        return self.start

    def compute(self, state: Flat, vector: Vector) -> Computed:
        return Computed(self.adapted(state, vector, None, jax.random.key(0)).weights)

    def at(self, state: Flat, solution: Flat, points: Points) -> Scored:
        values = self.jet(solution, points.astype("float32"), [""])[""]
        return values[self.equation.scored_numbers].T.ravel()

    def jet(self, weights: Flat, points: Points, derivatives: Sequence[str]) -> Jet:
        parts = self.unravel(weights)
        hidden = self.body.features(parts["body"])(points, derivatives)
        head = parts["head"] / math.sqrt(self.body.size)
        return {
            name: self.scales * (head @ values + (0 if name else parts["level"]))
            for name, values in hidden.items()
        }

    def rows(self, vector: Vector, label: Label, key: jax.Array) -> Rows:
        """At random points. With a label, the misses of some of its values join the physics."""
        drawn, grid = self.physics.draw(key), self.equation.domain.grid
        wanted = self.physics.wanted(drawn)
        if label is None:
            return Rows(wanted, lambda jets: self.physics.misses(jets, drawn, vector))
        at = jax.random.randint(jax.random.fold_in(key, 1), (LABEL_POINTS,), 0, len(grid))
        scored = self.equation.scored_numbers

        def misses(jets: Sequence[Jet]) -> jax.Array:
            own = (jets[-1][""][scored] - label[at].T) / self.scales[scored]
            weighted = self.settings.label_weight / math.sqrt(LABEL_POINTS) * own.ravel()
            return jnp.concatenate([self.physics.misses(jets[:-1], drawn, vector), weighted])

        return Rows([*wanted, (jnp.asarray(grid, "float32")[at], [""])], misses)

    def jets(self, weights: Flat, rows: Rows) -> list[Jet]:
        return [self.jet(weights, *wanted) for wanted in rows.wanted]

    def linearised(self, weights: Flat, rows: Rows) -> tuple[Any, Any]:
        """The misses and their Jacobian, (weights, rows). A row needs only its own point's jet."""

        def slopes(points: jax.Array, derivatives: Sequence[str]) -> Any:
            def at_one(point: jax.Array) -> Any:
                found = jax.jacrev(self.jet)(weights, point[None], derivatives)
                return {name: values[:, 0] for name, values in found.items()}

            return jax.vmap(at_one)(points)

        misses, change = jax.linearize(rows.misses, self.jets(weights, rows))
        tables = jax.tree.map(jnp.transpose, [slopes(*wanted) for wanted in rows.wanted])
        return misses, jax.vmap(change)(tables)

    def adapted(self, weights: Flat, vector: Vector, label: Label, key: jax.Array) -> Adapted:
        """Each step is on new points, and is shortened, even to nothing, if that does better."""

        def step(number: jax.Array, now: Adapted) -> Adapted:
            rows = self.rows(vector, label, jax.random.fold_in(key, number))
            misses, jacobian = self.linearised(now.weights, rows)
            gram = jacobian.T @ jacobian
            ridge = now.damping * jnp.trace(gram) / len(gram) * jnp.eye(len(gram), dtype=gram.dtype)
            lower = jax.lax.linalg.cholesky(gram + ridge, symmetrize_input=False)
            direction = jnp.nan_to_num(jacobian @ cho_solve((lower, True), misses))
            tried = now.weights[None] - LENGTHS[:, None] * direction[None]
            losses = jax.vmap(lambda own: jnp.sum(rows.misses(self.jets(own, rows)) ** 2))(tried)
            best = jnp.nanargmin(jnp.where(direction.any(), losses, losses.at[:-1].set(jnp.inf)))
            damping = jnp.maximum(LEAST_DAMPING, now.damping * jnp.asarray(NEXT_DAMPING)[best])
            return Adapted(tried[best], damping, losses[best])

        start = Adapted(weights, jnp.float32(self.settings.damping), jnp.float32(0))
        return Adapted(*jax.lax.fori_loop(0, self.settings.inner_steps, step, start))


def untrained(task: Task[ReptileSettings]) -> Learned:
    equation, units, keys = task.equation, units_of(task), jax.random.split(task.key)
    weights = {
        "body": task.settings.initial(equation, units, keys[0]),
        "head": 0.1 * jax.random.normal(keys[1], (len(units.unknowns), sum(task.settings.widths))),
        "level": (levels_of(task) / units.unknowns)[:, None],
    }
    return {"units": units._asdict(), "weights": in_float32(weights)}


def _sizes(equation: Equation, settings: ReptileSettings) -> tuple[int, int]:
    """About how many rows and columns a step's Jacobian has."""
    rows = len(equation.unknowns) * settings.points + settings.face_points * len(equation.faces)
    layers = (len(equation.axes), *settings.widths, len(equation.unknowns))
    return rows, sum((inputs + 1) * outputs for inputs, outputs in pairwise(layers))


class Reptile(Saveable):
    Settings = ReptileSettings
    tuned = tuned_defaults("reptile")
    handles = EVERY_KIND

    def learn(self, task: Task[ReptileSettings]) -> Learned:
        settings, learned = task.settings, untrained(task)
        kernel = ReptileKernel(task.equation, settings, learned)
        labels = in_float32(task.labels.reshape(len(task.labels), len(task.grid), -1))
        order = np.resize(np.random.RandomState(task.seed).permutation(len(labels)), settings.steps)

        @jax.jit
        def meta_step(start: Flat, vector: Vector, label: Label, number: int) -> Any:
            end = kernel.adapted(start, vector, label, jax.random.fold_in(task.key, number))
            share = jnp.float32(settings.meta_rate * (1 - number / settings.steps))
            return start + share * (end.weights - start), end.loss

        start = kernel.start
        for number, row in progress(enumerate(order), "Training", settings.steps):
            start, loss = meta_step(start, task.vectors[row], labels[row], number)
            if np.isfinite(loss):
                task.curve.append((number + 1, float(loss)))
        return learned | {"weights": kernel.unravel(start)}

    def is_slow(self, equation: Equation, settings: ReptileSettings, learned: Learned) -> bool:
        rows, weights = _sizes(equation, settings)
        return settings.inner_steps * rows**2 * weights > SLOW_WORK

    def build(self, equation: Equation, settings: ReptileSettings, learned: Learned) -> Solver:
        return Compiled(ReptileKernel(equation, settings, learned))

    def memory(self, equation: Equation, settings: ReptileSettings, k: int) -> float:
        rows, weights = _sizes(equation, settings)
        on_grid = sum(settings.widths) * len(equation.domain.grid)
        return 16.0 * (rows * (len(equation.derivatives) * weights + rows) + on_grid)
