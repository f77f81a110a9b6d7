"""A PINN trained from scratch for each instance: Adam, then L-BFGS (Raissi et al., 2019).

Between rounds the collocation points are drawn again, more densely where the residual is large
(Wu et al., 2023). There is no offline stage, so all of its cost is latency.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from pipbench.methods.contract.compiled import CompiledSolver
from pipbench.methods.contract.method import Saveable, Task, tuned_defaults
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics.body import Body, BodySettings, Features
from pipbench.methods.numerics.collocation import Collocation, CollocationSettings
from pipbench.methods.numerics.memory import body_bytes
from pipbench.methods.numerics.training import TrainingSettings, adam
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array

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
    pde_weight: float = setting(0.3, 1e-12, 1e12, help="The equation's weight; conditions have 1")
    instances: int = setting(3, 1, 1e4, help="How many of the test instances to solve")


class PinnSolver(CompiledSolver):
    bytes_per_instance = float("inf")

    def __init__(self, equation: Equation, settings: PinnSettings, key: jax.Array) -> None:
        super().__init__(equation)
        self.settings, self.body = settings, Body.over(equation, settings, concatenate=False)
        faces = CollocationSettings(points=(settings.face_points,), spacing=("uniform",))
        self.collocation = Collocation.of(equation, faces)
        body_key, head_key, self.key = jax.random.split(key, 3)
        head = 0.1 * jax.random.normal(head_key, (self.body.size,)) / self.body.size**0.5
        self.start, self.unravel = ravel_pytree((self.body.initial(body_key), head, jnp.zeros(())))

    def prepare(self) -> jax.Array:
        return self.start

    def network(self, weights: jax.Array) -> Features:
        body, head, bias = self.unravel(weights)

        def jet(points: Array, derivatives: Any) -> Any:
            hidden = self.body.features(body)(points, derivatives)
            return {name: head @ hidden[name] + (0 if name else bias) for name in hidden}

        return jet

    def coefficients(self, state: jax.Array, vector: jax.Array) -> tuple[Any, Any]:
        equation, settings, domain = self.equation, self.settings, self.equation.domain
        targets = self.collocation.targets(vector)

        def residual(weights: jax.Array, points: jax.Array) -> jax.Array:
            jet = self.network(weights)(points, equation.derivatives)
            return equation.residual(jet, points, vector)

        def loss(weights: jax.Array, points: jax.Array) -> jax.Array:
            misses = self.collocation.conditions(self.network(weights)) - targets
            inside = settings.pde_weight * residual(weights, points)
            return jnp.mean(inside**2) + jnp.mean(misses**2)

        def draw(key: jax.Array, count: int) -> jax.Array:
            return jax.random.uniform(key, (count, len(domain.low)), float, domain.low, domain.high)

        def adam_step(number: jax.Array, carry: Any) -> Any:
            points = draw(jax.random.fold_in(self.key, number), settings.batch)
            updates, moments = optimiser.update(jax.grad(loss)(carry[0], points), carry[1])
            return carry[0] + updates, moments

        def lbfgs_round(number: jax.Array, weights: jax.Array) -> jax.Array:
            keys = jax.random.split(jax.random.fold_in(self.key, settings.steps + number))
            candidates = draw(keys[0], CANDIDATES_PER_POINT * settings.batch)
            size = jnp.abs(residual(weights, candidates))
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
        return jax.lax.fori_loop(0, settings.rounds, lbfgs_round, weights), 0

    def at(self, state: jax.Array, coefficients: jax.Array, points: Array) -> jax.Array:
        return self.network(coefficients)(points, [""])[""]

    def _lifted(self, weights: jax.Array, vector: jax.Array) -> jax.Array:
        """Starts the output's bias at the level of the first guess, clear of any pole at zero."""
        return weights.at[-1].set(self.collocation.first_guess(vector)[""].mean())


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
    uses_labels = False

    def learn(self, task: Task[PinnSettings]) -> Learned:
        return {"seed": task.seed}

    def build(self, equation: Equation, settings: PinnSettings, learned: Learned) -> Solver:
        return PinnSolver(equation, settings, jax.random.key(learned["seed"]))

    def coverage(self, settings: PinnSettings) -> int:
        return settings.instances

    def memory(self, equation: Equation, settings: PinnSettings, k: int) -> float:
        points = CANDIDATES_PER_POINT * settings.batch + settings.face_points ** len(equation.axes)
        history = 16.0 * settings.history * len(settings.widths) * max(settings.widths) ** 2
        return body_bytes(equation, settings, points * len(equation.derivatives)) + history
