"""The gradient-descent baseline of Rao and Protopapas: a frozen body, and Adam on the head.

The head starts at zero and descends on the true nonlinear residual. The features are computed
once, and the descent runs in float32, which is far more precise than Adam gets.
"""

from dataclasses import dataclass, fields
from typing import Any

import jax
import jax.numpy as jnp
import optax

from pipbench.methods.chebyshev.cheb_otl import ChebOtl
from pipbench.methods.chebyshev.multi_head import MultiHeadSettings, train_multi_head
from pipbench.methods.contract.method import Saveable, Task, tuned_defaults
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.collocation import Collocation, combine
from pipbench.methods.numerics.head_solver import BodySolver
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.training import adam
from pipbench.methods.pi_pinn.hydra_pi2 import HydraPi2, HydraSettings, train_hydra
from pipbench.problems.statement.equation import Equation


@dataclass(frozen=True, kw_only=True)
class GdHeadSettings(MultiHeadSettings, HydraSettings):
    head_steps: int = setting(4000, 1, 1e8, help="The most Adam steps for one instance")
    head_rate: float = setting(3e-2, 1e-12, 1e3, help="Adam's peak rate on the head")
    head_weight: float = setting(0.1, 1e-12, 1e12, help="The equation's weight in the head's loss")
    tolerance: float = setting(1e-10, 0, 1e12, help="Stop once that loss is lower")


class DescentSolver(BodySolver):
    def __init__(
        self, equation: Equation, body: Body, weights: Weights, settings: GdHeadSettings
    ) -> None:
        super().__init__(equation, body, weights)
        self.collocation, self.settings = Collocation.of(equation, settings), settings
        self.bytes_per_instance = 32.0 * len(self.collocation.points)

    def extend(self, state: dict[str, Any]) -> dict[str, Any]:
        equation = self.equation
        interior, conditions = self.collocation.basis(self.body.features(state["weights"]))
        read = equation.nonlinear_derivatives
        if equation.operator_parameters:
            rows = {name: interior[name] for name in {*read, *equation.linear_derivatives}}
        else:  # The whole linear part is then one matrix.
            coefficients = equation.coefficients(self.collocation.points, equation.space.low)
            rows = {name: interior[name] for name in read}
            rows["operator"] = combine(coefficients, interior)
        rows["conditions"] = conditions
        if "" in read:
            lower, projector = ridge.factorise(interior[""], 1.0, "cholesky")
            state = state | {"fit": ridge.backward(lower, projector).astype("float32")}
        return state | {"rows": {name: matrix.astype("float32") for name, matrix in rows.items()}}

    def coefficients(self, state: Any, vector: jax.Array) -> tuple[Any, Any]:
        equation, settings, points = self.equation, self.settings, self.collocation.points
        source, targets = self.collocation.source(vector), self.collocation.targets(vector)
        optimiser = adam(settings.head_steps, settings.head_rate)

        def loss(head: jax.Array) -> jax.Array:
            jet = {name: head @ matrix for name, matrix in state["rows"].items()}
            misses = jet.pop("conditions") - targets
            linear = (
                jet.pop("operator")
                if "operator" in jet
                else equation.linear_at(jet, points, vector)
            )
            residual = linear + equation.nonlinear_at(jet, points, vector) - source
            return jnp.mean((settings.head_weight * residual) ** 2) + jnp.mean(misses**2)

        def step(carry: Any) -> Any:
            count, _, head, moments = carry
            value, gradient = jax.value_and_grad(loss)(head)
            updates, moments = optimiser.update(gradient, moments)
            return count + 1, value, optax.apply_updates(head, updates), moments

        def unfinished(carry: Any) -> Any:
            return (carry[0] < settings.head_steps) & (carry[1] > settings.tolerance)

        head = self._start(state, vector)
        carry = jax.lax.while_loop(unfinished, step, (0, jnp.inf, head, optimiser.init(head)))
        return carry[2].astype(float), 0

    def _start(self, state: Any, vector: jax.Array) -> jax.Array:
        """Zero, unless the nonlinearity is singular there: then a fit to the first guess."""
        guess, zero = self.collocation.first_guess(vector), jnp.zeros(self.body.size, "float32")
        if "" not in self.equation.nonlinear_derivatives:
            return zero
        at_zero = self.equation.nonlinear_at(
            jax.tree.map(jnp.zeros_like, guess), self.collocation.points, vector
        )
        fitted = state["fit"] @ guess[""].astype("float32")
        return jnp.where(jnp.isfinite(at_zero).all(), zero, fitted)


def _body_defaults() -> dict[str, dict[str, Any]]:
    """For each problem, the settings with which the lending method trains its body."""
    lent = {item.name for kind in (MultiHeadSettings, HydraSettings) for item in fields(kind)}
    tables = {**HydraPi2.tuned, **ChebOtl.tuned}
    return {key: {n: v for n, v in table.items() if n in lent} for key, table in tables.items()}


class GdHead(Saveable):
    """On the body of `cheb-otl` where that applies, and of `hydra-pi2` elsewhere."""

    Settings = GdHeadSettings
    tuned = tuned_defaults("gd-head", over=_body_defaults())

    def learn(self, task: Task[GdHeadSettings]) -> Learned:
        train = train_hydra if self.needs_labels(task.equation, task.settings) else train_multi_head
        return dict(train(task, Body.over(task.equation, task.settings)))

    def build(self, equation: Equation, settings: GdHeadSettings, learned: Learned) -> Solver:
        return DescentSolver(equation, Body.over(equation, settings), learned, settings)

    def needs_labels(self, equation: Equation, settings: GdHeadSettings) -> bool:
        return ChebOtl().objection(equation) is not None

    def memory(self, equation: Equation, settings: GdHeadSettings, k: int) -> float:
        heads = 32.0 * settings.heads * settings.count(equation)
        return collocation_bytes(equation, settings, settings) + heads
