"""Chebyshev one-shot transfer (Rao and Protopapas, arXiv:2605.01634), for L u + epsilon N(u) = f.

With u = sum of epsilon^j u_j and N replaced by its Chebyshev surrogate, L u_0 = f carries the
conditions and every later u_j solves L u_j = -(order j - 1 of N) with zero conditions. The series
is worthless if it diverges or u leaves the surrogate's interval, so every answer is checked
against the true N. That check, and the refit after it, are ours and not the paper's. It is
unsuitable for strong nonlinearities, and for long times, over which the series diverges.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp

from pipbench.methods.chebyshev.multi_head import MultiHeadSettings, train_multi_head
from pipbench.methods.chebyshev.series import Expansion, Surrogate, extend, surrogate_of
from pipbench.methods.classical.vouching import CheckSettings, Quick, vouched_for
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body
from pipbench.methods.numerics.head import Head, HeadSettings, Lambdas
from pipbench.methods.numerics.head_kernels import FactoredKernel, FactoredState, Frozen
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.problems import Equation, InputError, Perturbation
from pipbench.problems.statement.symbols import Points, Vector

REFITTED = "surrogate refitted on a new interval"
LARGER_BODY = "raise `widths`, `points` and `spread`"
LARGEST_MISS = 1e-3
MARGINS = (1.0, 0.4, 0.15, 0.05, 0.01)
"""Room left on each side of a refitted interval, as shares of its length, widest first."""


@dataclass(frozen=True, kw_only=True)
class ChebOtlSettings(MultiHeadSettings, CheckSettings):
    ridge: float = setting(1e-22, 1e-40, 1e12, help="The ridge of the one factorisation")
    degree: int = setting(30, 1, 500, help="m: the degree of the Chebyshev surrogate")
    order: int = setting(16, 1, 200, help="p: the highest power of epsilon")
    interval: tuple[float, ...] = setting(
        (0.0, 0.0), help="The surrogate's interval, as low,high; 0,0 takes the problem's"
    )
    tolerance: float = setting(1e-4, 0, 1, help="The largest estimated relative error to accept")
    refit: bool = setting(True, help="Solve a rejected instance again, on a better interval")

    def __post_init__(self) -> None:
        if self.interval != (0, 0) and not (
            len(self.interval) == 2 and self.interval[0] < self.interval[1]
        ):
            raise InputError("Setting 'interval' takes two numbers, low,high, with low < high.")


class SeriesState(NamedTuple):
    linear: FactoredState
    response: Annotated[jax.Array, "weights points"]
    """The head that a nonlinear term at the collocation points adds."""
    surrogate: Surrogate


class SeriesKernel(Kernel[SeriesState]):
    def __init__(self, frozen: Frozen, settings: ChebOtlSettings) -> None:
        self.equation, self.frozen, self.settings = frozen.head.equation, frozen, settings
        assert isinstance(self.equation.nonlinear, Perturbation)
        self.term, self.linear = self.equation.nonlinear, FactoredKernel(frozen)

    @property
    def bytes_per_instance(self) -> float:
        return 8.0 * (self.settings.order + 4) * self.settings.degree * len(self.frozen.head.points)

    @property
    def advice(self) -> Mapping[Status, str]:
        return {
            Status.LEAVES_INTERVAL: "widen `interval`",
            Status.SERIES_DIVERGES: "raise `order`, unless epsilon is too large for any",
            Status.POOR_SURROGATE: "raise `degree`, or narrow `interval`",
            Status.LARGE_RESIDUAL: LARGER_BODY,
        }

    def init(self) -> SeriesState:
        low, high = self.settings.interval if any(self.settings.interval) else self.term.interval

        def extended(linear: FactoredState) -> tuple[jax.Array, Surrogate]:
            surrogate = surrogate_of(self.term.function, low, high, self.settings.degree)
            return -linear.projector[:, : len(self.frozen.head.points)], surrogate

        linear = self.linear.init()
        return SeriesState(linear, *jax.jit(extended)(linear))

    def on_grid(self, state: SeriesState, solution: jax.Array) -> Scored:
        return self.linear.on_grid(state.linear, solution)

    def at(self, state: SeriesState, solution: jax.Array, points: Points) -> Scored:
        return self.linear.at(state.linear, solution, points)

    def surrogate(self, state: SeriesState, linear: jax.Array, epsilon: Any) -> Surrogate:
        return state.surrogate

    def compute(self, state: SeriesState, vector: Vector) -> Computed:
        settings, frozen = self.settings, self.frozen
        features, response = state.linear.interior[""], state.response
        epsilon = self.term.strength(self.equation.named(vector))
        right = frozen.head.collocation.right_side(vector)
        linear = state.linear.projector @ right
        surrogate = self.surrogate(state, linear, epsilon)

        def next_order(j: jax.Array, carry: Any) -> Any:
            # `term` is epsilon^j u_j: scaling the series by epsilon keeps its terms in range.
            expansion, term, total = carry
            expansion, forcing = extend(expansion, surrogate, j, term @ features)
            term = response @ (epsilon * forcing)
            return expansion, term, total + term

        empty = Expansion.empty(settings.order, settings.degree, features.shape[1])
        _, last, head = jax.lax.fori_loop(0, settings.order, next_order, (empty, linear, linear))

        # An exact solution is a fixed point of this map, so its defect estimates the error.
        u = head @ features
        term = epsilon * self.term.function(u)
        mapped = linear + response @ term
        defect = (mapped - head) @ features
        allowed = settings.tolerance * jnp.linalg.norm(u)
        accurate = jnp.linalg.norm(defect) <= allowed
        converged = jnp.linalg.norm(last @ features) <= allowed
        reach = jnp.where(converged | accurate, u, linear @ features)
        inside = jnp.abs(reach - surrogate.centre).max() <= surrogate.radius
        # The map itself is wrong if no head can meet its right-hand side, as when L is singular.
        missed = frozen.head.unexplained(right.at[: len(u)].add(-term), frozen.lambdas, mapped)
        status = first_failure(
            (inside, Status.LEAVES_INTERVAL),
            (accurate | converged, Status.SERIES_DIVERGES),
            (accurate, Status.POOR_SURROGATE),
            (missed <= max(settings.tolerance, LARGEST_MISS), Status.LARGE_RESIDUAL),
        )
        return Computed(head, status, missed + jnp.linalg.norm(defect) / jnp.linalg.norm(u))


class RefittingKernel(SeriesKernel):
    """Fits the surrogate around the instance's own solution."""

    def surrogate(self, state: SeriesState, linear: jax.Array, epsilon: Any) -> Surrogate:
        features, function = state.linear.interior[""], self.term.function
        start = linear @ features
        corrected = (linear + state.response @ (epsilon * function(start))) @ features
        both = jnp.concatenate([start, corrected])
        low, high = jnp.nanmin(both), jnp.nanmax(both)
        room = jnp.array(MARGINS) * (high - low + 1e-6 * jnp.abs(both).max())
        candidates = jax.vmap(
            lambda r: surrogate_of(function, low - r, high + r, self.settings.degree)
        )(room)
        # The widest interval on which the surrogate has converged; failing that, the best one.
        sizes = jnp.abs(candidates.coefficients)
        tails = jnp.nan_to_num(sizes[:, -2:].max(axis=1) / sizes.max(axis=1), nan=jnp.inf)
        best = jnp.argmin(jnp.maximum(tails, 1e-10))
        return Surrogate(*(part[best] for part in candidates))


class ChebOtl(Saveable):
    Settings = ChebOtlSettings
    tuned = tuned_defaults("cheb-otl")
    handles = EVERY_KIND
    uses_labels = False

    def learn(self, task: Task[ChebOtlSettings]) -> Learned:
        return dict(train_multi_head(task, Body.over(task.equation, task.settings)))

    def build(self, equation: Equation, settings: ChebOtlSettings, learned: Learned) -> Solver:
        body = Body.over(equation, settings)
        head = Head(equation, HeadSettings(points=settings.points, spacing=settings.spacing))
        frozen = Frozen(head, body, learned, Lambdas(settings.pde_weight, settings.ridge))
        solver: Quick
        if equation.nonlinear is None:  # Plain one-shot transfer.
            solver = Compiled(FactoredKernel(frozen))
        else:
            solver = first = Compiled(SeriesKernel(frozen, settings))
            if settings.refit:
                solver = Retrying(
                    first, Compiled(RefittingKernel(frozen, settings), first), REFITTED
                )
        return vouched_for([solver], equation, settings.largest_error, LARGER_BODY)

    def objection(self, equation: Equation) -> str | None:
        if equation.nonlinear and not isinstance(equation.nonlinear, Perturbation):
            return "The nonlinear part is not of the form epsilon N(u)."
        if equation.operator_parameters:
            return "The linear operator changes with the instance, so it cannot be factored once."
        return None

    def memory(self, equation: Equation, settings: ChebOtlSettings, k: int) -> float:
        series = 16.0 * settings.order * settings.degree + 32.0 * settings.heads
        return collocation_bytes(equation, settings, settings) + series * settings.count(equation)
