"""A PINN trained from scratch for each instance: Adam, then L-BFGS (Raissi et al., 2019).

Between rounds the collocation points are drawn again, more densely where the residual is large
(Wu et al., 2023). There is no offline stage, so all of its cost is latency, and it is
unsuitable for more than a few instances, for long times, and for terms of very unequal size.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body, BodySettings
from pipbench.methods.numerics.collocation import Collocation, CollocationSettings, Functions
from pipbench.methods.numerics.memory import body_bytes
from pipbench.methods.numerics.training import TrainingSettings, adam
from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Points, Vector

CANDIDATES_PER_POINT = 10


@dataclass(frozen=True, kw_only=True)
class PinnSettings(BodySettings, TrainingSettings):
    widths: tuple[int, ...] = like(BodySettings, "widths", (32,) * 3)
    frequency: float = like(BodySettings, "frequency", 0.5)
    gain: float = like(BodySettings, "gain", 1.0)
    learning_rate: float = like(TrainingSettings, "learning_rate", 5e-3)
    rounds: int = setting(5, 0, 1e6, help="Rounds of L-BFGS, each on new points", steps=True)
    iterations: int = setting(1000, 1, 1e8, help="L-BFGS iterations in a round")
    history: int = setting(50, 1, 1e4, help="Pairs that L-BFGS remembers")
    batch: int = setting(1024, 1, 1e9, help="Interior collocation points")
    face_points: int = setting(64, 2, 1e4, help="Points along each axis of a face")
    pde_weight: float = setting(
        0.3, 1e-12, 1e12, help="The equation's weight; conditions have 1", search=10
    )
    instances: int = setting(3, 1, 1e4, help="How many of the test instances to solve")


class PinnKernel(Kernel[jax.Array]):
    """Its state and its solution are the network's weights, as one vector."""

    def __init__(self, equation: Equation, settings: PinnSettings, key: jax.Array) -> None:
        self.equation, self.settings = equation, settings
        self.body = Body.over(equation, settings, concatenate=False)
        faces = CollocationSettings(points=(settings.face_points,), spacing=("uniform",))
        self.collocation = Collocation.of(equation, faces)
        body_key, head_key, self.key = jax.random.split(key, 3)
        shape = (len(equation.unknowns), self.body.size)
        head = 0.1 * jax.random.normal(head_key, shape) / self.body.size**0.5
        parts = (self.body.initial(body_key), head, jnp.zeros((shape[0], 1)))
        self.start, self.unravel = ravel_pytree(parts)

    @property
    def bytes_per_instance(self) -> float:
        return float("inf")

    def init(self) -> jax.Array:
        return self.start

    def network(self, weights: jax.Array) -> Functions:
        body, head, bias = self.unravel(weights)

        def jet(points: Points, derivatives: Any) -> Any:
            hidden = self.body.features(body)(points, derivatives)
            return {name: head @ hidden[name] + (0 if name else bias) for name in hidden}

        return jet

    def compute(self, state: jax.Array, vector: Vector) -> Computed:
        equation, settings, domain = self.equation, self.settings, self.equation.domain
        targets = self.collocation.targets(vector)

        def residual(weights: jax.Array, points: jax.Array) -> jax.Array:
            jet = self.network(weights)(points, equation.derivatives)
            return equation.terms.residual(jet, points, vector)

        def loss(weights: jax.Array, points: jax.Array) -> jax.Array:
            misses = self.collocation.conditions(self.network(weights), vector) - targets
            inside = settings.pde_weight * residual(weights, points)
            return jnp.mean(inside**2) + jnp.mean(misses**2)

        def draw(key: jax.Array, count: int) -> jax.Array:
            if domain.region:
                return jax.random.choice(key, _scattered(domain), (count,))
            shape, low, high = (count, len(domain.low)), domain.low[None], domain.high[None]
            return jax.random.uniform(key, shape, float, low, high)

        def adam_step(number: jax.Array, carry: Any) -> Any:
            points = draw(jax.random.fold_in(self.key, number), settings.batch)
            updates, moments = optimiser.update(jax.grad(loss)(carry[0], points), carry[1])
            return carry[0] + updates, moments

        def lbfgs_round(number: jax.Array, weights: jax.Array) -> jax.Array:
            keys = jax.random.split(jax.random.fold_in(self.key, settings.steps + number))
            candidates = draw(keys[0], CANDIDATES_PER_POINT * settings.batch)
            size = jnp.abs(residual(weights, candidates)).sum(axis=0)
            odds = size / size.mean() + 1
            points = jax.random.choice(
                keys[1], candidates, (settings.batch,), False, odds / odds.sum()
            )
            return _lbfgs(lambda w: loss(w, points), weights, settings)

        optimiser = adam(settings.steps, settings.learning_rate)
        weights = self._lifted(state, vector)
        weights, _ = jax.lax.fori_loop(
            0, settings.steps, adam_step, (weights, optimiser.init(weights))
        )
        return Computed(jax.lax.fori_loop(0, settings.rounds, lbfgs_round, weights))

    def at(self, state: jax.Array, solution: jax.Array, points: Points) -> Scored:
        return self.network(solution)(points, [""])[""][self.equation.scored_numbers].T.ravel()

    def _lifted(self, weights: jax.Array, vector: Vector) -> jax.Array:
        """Starts each output's bias at the level of the first guess, clear of any pole at zero."""
        levels = self.collocation.first_guess(vector)[""].mean(axis=1)
        return weights.at[-len(levels) :].set(levels)


def _scattered(domain: Domain) -> Floats:
    """Random points in a region, to draw from."""
    points = np.random.RandomState(0).uniform(domain.low, domain.high, (2**16, len(domain.low)))
    return np.asarray(points[domain.contains(points)])


def _lbfgs(loss: Any, weights: jax.Array, settings: PinnSettings) -> jax.Array:
    optimiser = optax.lbfgs(memory_size=settings.history)
    value_and_gradient = optax.value_and_grad_from_state(loss)

    def step(carry: Any) -> Any:
        count, _, weights, state = carry
        value, gradient = value_and_gradient(weights, state=state)
        updates, state = optimiser.update(
            gradient, state, weights, value=value, grad=gradient, value_fn=loss
        )
        improved = optax.tree.get(state, "value") < value
        return count + 1, improved, jnp.where(improved, weights + updates, weights), state

    start = (0, True, weights, optimiser.init(weights))
    return jnp.asarray(
        jax.lax.while_loop(lambda c: (c[0] < settings.iterations) & c[1], step, start)[2]
    )


class Pinn(Saveable):
    Settings = PinnSettings
    tuned = tuned_defaults("pinn")
    handles = EVERY_KIND
    uses_labels = False

    def learn(self, task: Task[PinnSettings]) -> Learned:
        return {"seed": task.seed}

    def build(self, equation: Equation, settings: PinnSettings, learned: Learned) -> Solver:
        return Compiled(PinnKernel(equation, settings, jax.random.key(learned["seed"])))

    def coverage(self, settings: PinnSettings) -> int:
        return settings.instances

    def memory(self, equation: Equation, settings: PinnSettings, k: int) -> float:
        on_faces = 2 * len(equation.faces) * settings.face_points ** (len(equation.axes) - 1)
        points = CANDIDATES_PER_POINT * settings.batch + on_faces
        history = 16.0 * settings.history * len(settings.widths) * max(settings.widths) ** 2
        return body_bytes(equation, settings, points * len(equation.derivatives)) + history
