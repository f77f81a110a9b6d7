"""The gradient-descent baseline of Rao and Protopapas: a frozen body, and Adam on the head.

The head starts at zero and descends on the true nonlinear residual. The features are computed
once, and the descent runs in float32, which is far more precise than Adam gets. It is
unsuitable for errors much under 1e-4, and for terms of very unequal size.
"""

from dataclasses import dataclass, fields
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from pipbench.methods.chebyshev.cheb_otl import ChebOtl
from pipbench.methods.chebyshev.multi_head import MultiHeadSettings, train_multi_head
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import BodyTable, Table, scored_values
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.collocation import Collocation, combine
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.training import adam
from pipbench.methods.pi_pinn.hydra_pi2 import HydraPi2, HydraSettings, train_hydra
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Points, Vector

SLOW_READING = 5e9
"""A descent that reads so many numbers takes about a second, and only a few are scored."""


@dataclass(frozen=True, kw_only=True)
class GdHeadSettings(MultiHeadSettings, HydraSettings):
    head_steps: int = setting(4000, 1, 1e8, help="The most Adam steps for one instance")
    head_rate: float = setting(3e-2, 1e-12, 1e3, help="Adam's peak rate on the head", search=5)
    head_weight: float = setting(
        0.1, 1e-12, 1e12, help="The equation's weight in the head's loss", search=10
    )
    covers_all: bool = setting(False, help="Solve every test instance, however long one takes")
    tolerance: float = setting(1e-10, 0, 1e12, help="Stop once that loss is lower")


class DescentState(NamedTuple):
    """All but the weights and the grid are in float32."""

    weights: Weights
    grid: BodyTable
    interior: dict[str, Table]
    operator: Annotated[jax.Array, "weights equations*points"] | None
    """The whole linear part, if no parameter changes it."""
    conditions: Any
    fit: Annotated[jax.Array, "weights unknowns*points"] | None
    """From values to a head, if the nonlinear part reads them."""


class DescentKernel(Kernel[DescentState]):
    def __init__(
        self, equation: Equation, body: Body, weights: Weights, settings: GdHeadSettings
    ) -> None:
        self.equation, self.body, self.weights = equation, body, weights
        self.collocation, self.settings = Collocation.of(equation, settings), settings

    @property
    def bytes_per_instance(self) -> float:
        return 32.0 * self.collocation.equation_rows

    def init(self) -> DescentState:
        equation, collocation = self.equation, self.collocation

        def tabulate(weights: Weights) -> DescentState:
            features, read = self.body.features(weights), set(equation.nonlinear_derivatives)
            (interior, conditions), operator, fit = collocation.basis(features), None, None
            if "" in read:
                fit = ridge.backward(*ridge.factorise(interior[""], 1.0, "cholesky"))
            if equation.operator_parameters:
                read |= set(equation.linear_derivatives)
            else:
                coefficients = equation.terms.coefficients(collocation.points, equation.space.low)
                operator = combine(coefficients, interior)
            tables = ({name: interior[name] for name in read}, operator, conditions, fit)
            single = jax.tree.map(lambda table: table.astype("float32"), tables)
            return DescentState(weights, features(equation.domain.grid, [""])[""], *single)

        return DescentState(*jax.jit(tabulate)(self.weights))

    def on_grid(self, state: DescentState, solution: jax.Array) -> Scored:
        return scored_values(self.equation, solution, state.grid)

    def at(self, state: DescentState, solution: jax.Array, points: Points) -> Scored:
        table = self.body.features(state.weights)(points, [""])[""]
        return scored_values(self.equation, solution, table)

    def compute(self, state: DescentState, vector: Vector) -> Computed:
        terms, settings, collocation = self.equation.terms, self.settings, self.collocation
        source, targets = collocation.source(vector), collocation.targets(vector)
        conditions = collocation.condition_rows(state.conditions, vector).astype("float32")
        optimiser = adam(settings.head_steps, settings.head_rate)

        def loss(head: jax.Array) -> jax.Array:
            jet = collocation.jet(head, state.interior)
            if state.operator is None:
                linear = terms.linear(jet, collocation.points, vector)
            else:
                linear = (head @ state.operator).reshape(source.shape)
            residual = linear + terms.nonlinear(jet, collocation.points, vector) - source
            misses = head @ conditions - targets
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
        return Computed(carry[2].astype(float))

    def _start(self, state: DescentState, vector: Vector) -> jax.Array:
        """Zero, unless the nonlinearity is singular there: then a fit to the first guess."""
        zero = jnp.zeros(len(self.equation.unknowns) * self.body.size, "float32")
        if state.fit is None:
            return zero
        guess, points = self.collocation.first_guess(vector), self.collocation.points
        at_zero = self.equation.terms.nonlinear(jax.tree.map(jnp.zeros_like, guess), points, vector)
        fitted = state.fit @ guess[""].ravel().astype("float32")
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
    handles = EVERY_KIND

    def learn(self, task: Task[GdHeadSettings]) -> Learned:
        train = train_hydra if self.needs_labels(task.equation, task.settings) else train_multi_head
        return dict(train(task, Body.over(task.equation, task.settings)))

    def is_slow(self, equation: Equation, settings: GdHeadSettings, learned: Learned) -> bool:
        tables = len(equation.unknowns) * len(equation.derivatives)
        numbers = tables * Body.over(equation, settings).size * settings.count(equation)
        return settings.head_steps * numbers > SLOW_READING and not settings.covers_all

    def build(self, equation: Equation, settings: GdHeadSettings, learned: Learned) -> Solver:
        return Compiled(DescentKernel(equation, Body.over(equation, settings), learned, settings))

    def needs_labels(self, equation: Equation, settings: GdHeadSettings) -> bool:
        return ChebOtl().objection(equation) is not None

    def memory(self, equation: Equation, settings: GdHeadSettings, k: int) -> float:
        heads = 32.0 * settings.heads * settings.count(equation)
        return collocation_bytes(equation, settings, settings) + heads
