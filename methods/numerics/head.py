"""The closed-form head: weighted rows from the statement (Wong et al., equation 2), solved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import Table
from pipbench.methods.numerics.collocation import (
    Basis,
    Collocation,
    CollocationSettings,
    applied,
    combine,
)
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Coefficients, Jet, PerEquation, Vector

HeadWeights: TypeAlias = Annotated[jax.Array, "weights"]
Rows: TypeAlias = Annotated[jax.Array, "weights rows"]
RightSide: TypeAlias = Annotated[jax.Array, "rows"]
LinearSolve: TypeAlias = Callable[[Coefficients, RightSide, Vector], HeadWeights]
"""From an operator's coefficients, the unweighted right-hand side, and the instance."""


@dataclass(frozen=True, kw_only=True)
class HeadSettings(CollocationSettings):
    factorisation: ridge.Factorisation = setting("qr", help="qr or cholesky")
    linearisation: Literal["lagged", "newton"] = setting("lagged", help="lagged or newton")
    solves: int = setting(30, 1, 1000, help="The most linear solves for a nonlinear instance")
    tolerance: float = setting(
        1e-8, 0, 1, help="Stop once a solve changes u by less; with 0, always make every solve"
    )

    def varied(self, equation: Equation) -> list[str]:
        """What the nonlinear part is expanded in. Lagging is Newton with u itself frozen.

        Only one unknown is ever lagged: a system gets Newton across all its unknowns.
        """
        newton = self.linearisation == "newton" or equation.is_system
        return [name for name in equation.nonlinear_derivatives if name or newton]

    def fixes_operator(self, equation: Equation) -> bool:
        """Whether every linear solve, of every instance, has the same matrix."""
        return not (equation.operator_parameters or self.varied(equation))


class Lambdas(NamedTuple):
    """The weight of the equations' rows (one, or one each; conditions have 1), and the ridge."""

    pde: Any
    ridge: Any


class Factored(NamedTuple):
    rows: Rows
    factor: ridge.Factor


class Head:
    def __init__(
        self, equation: Equation, settings: HeadSettings, collocation: Collocation | None = None
    ) -> None:
        self.equation, self.terms, self.settings = equation, equation.terms, settings
        self.collocation = collocation or Collocation.of(equation, settings)
        self.points = self.collocation.points
        self.operator_is_fixed = settings.fixes_operator(equation)

    def solve_bytes(self, features: int) -> float:
        """The working memory of one solve that factors its own matrix."""
        return 32.0 * self.terms.count**2 * features * (len(self.points) + features)

    def rows(
        self, basis: Basis, coefficients: Coefficients, lambdas: Lambdas, vector: Vector
    ) -> Rows:
        weights = self._equation_weights(lambdas)[:, None]
        inside = combine({name: weights * c for name, c in coefficients.items()}, basis.interior)
        return jnp.hstack([inside, self.collocation.condition_rows(basis.conditions, vector)])

    def row_weights(self, lambdas: Lambdas) -> RightSide:
        ends = self.collocation.row_ends()
        return jnp.concatenate(
            [self._equation_weights(lambdas).ravel(), jnp.ones(ends[-1] - ends[0])]
        )

    def fixed_factor(self, basis: Basis, lambdas: Lambdas) -> Factored:
        """Of a linear part that no parameter changes."""
        vector = self.equation.space.low
        rows = self.rows(basis, self.terms.coefficients(self.points, vector), lambdas, vector)
        return Factored(rows, ridge.factorise(rows, lambdas.ridge, self.settings.factorisation))

    def unexplained(self, right: RightSide, lambdas: Lambdas, projected: jax.Array) -> jax.Array:
        """The share of a right-hand side that its orthogonal projection misses.

        It comes from the difference of their squared lengths, so rounding hides a share under 1e-7.
        """
        size = jnp.sum((self.row_weights(lambdas) * right) ** 2)
        return jnp.sqrt(jnp.abs(size - jnp.sum(projected**2)) / (size + 1e-300))

    def linear_solve(
        self, basis: Basis, lambdas: Lambdas, factored: Factored | None = None
    ) -> LinearSolve:
        """Uses `factored`, from `fixed_factor`; or factors here, if an iteration can reuse that."""
        weights = self.row_weights(lambdas)
        if factored or (self.operator_is_fixed and self.equation.nonlinear):
            rows, factor = factored or self.fixed_factor(basis, lambdas)
            return lambda _, right, vector: ridge.solve_factored(
                factor, rows, weights * right, lambdas.ridge
            )
        return lambda coefficients, right, vector: ridge.solve(
            self.rows(basis, coefficients, lambdas, vector),
            weights * right,
            lambdas.ridge,
            self.settings.factorisation,
        )

    def solve(
        self,
        linear_solve: LinearSolve,
        interior: dict[str, Table],
        vector: Vector,
        unrolled: bool = False,
        guess: Jet | None = None,
    ) -> tuple[HeadWeights, Any]:
        """One instance's head, and whether its iteration settled.

        `unrolled` makes every solve whatever the tolerance, so that it can be differentiated.
        """
        settings, collocation = self.settings, self.collocation
        linear = self.terms.coefficients(self.points, vector)
        source, targets = collocation.source(vector), collocation.targets(vector)
        if self.equation.nonlinear is None:
            return linear_solve(linear, jnp.concatenate([source.ravel(), targets]), vector), True

        def step(carry: Any) -> Any:
            count, _, _, old = carry
            coefficients, right = self.linearised(linear, source, old, vector)
            head = linear_solve(coefficients, jnp.concatenate([right.ravel(), targets]), vector)
            new = collocation.jet(head, {name: interior[name] for name in old})
            moved, size = jax.lax.stop_gradient((new[""] - old[""], new[""]))
            return count + 1, jnp.linalg.norm(moved) / (jnp.linalg.norm(size) + 1e-300), head, new

        start = (0, jnp.inf, jnp.zeros(len(interior[""])), guess or collocation.first_guess(vector))
        if unrolled or settings.tolerance == 0:
            return jax.lax.fori_loop(0, settings.solves, lambda _, c: step(c), start)[2], True
        _, change, head, _ = jax.lax.while_loop(
            lambda carry: (carry[0] < settings.solves) & (carry[1] > settings.tolerance),
            step,
            start,
        )
        # An iteration may stall at rounding error just short of its tolerance, and still be good.
        return head, change <= max(settings.tolerance, min(settings.tolerance**0.5, 1e-4))

    def misfit(
        self, basis: Basis, lambdas: Lambdas, head: HeadWeights, vector: Vector
    ) -> jax.Array:
        """The true residual of the equation or of the conditions, whichever is relatively larger.

        They are judged apart, since least squares may give up one entirely to satisfy the other.
        """
        collocation, weights = self.collocation, self._equation_weights(lambdas)
        jet, reach = collocation.jet(head, basis.interior), self.equation.domain.reach
        linear, level = self.terms.coefficients(self.points, vector), jnp.mean(jet[""] ** 2)
        residual = applied(linear, jet) - collocation.source(vector)
        residual += self.terms.nonlinear(jet, self.points, vector)
        # The second part keeps the scale from vanishing where u is flat.
        squares = {name: jet[name] ** 2 + level / reach(name) ** 2 for name in linear}
        sizes = applied({name: c**2 for name, c in linear.items()}, squares)
        inside = jnp.sum((weights * residual) ** 2) / (jnp.sum(weights**2 * sizes) + 1e-300)
        faces = zip(self.equation.faces, collocation.sites, strict=True)
        lengths = [np.full(len(at.points), reach(face.derivative or "")) for face, at in faces]
        left = head @ collocation.condition_rows(basis.conditions, vector)
        misses = (left - collocation.targets(vector)) * np.concatenate(lengths)
        return jnp.sqrt(jnp.maximum(inside, jnp.mean(misses**2) / (level + 1e-300)))

    def linearised(
        self, linear: Coefficients, source: PerEquation, old: Jet, vector: Vector
    ) -> tuple[Coefficients, PerEquation]:
        """The equation's coefficients and source, with its nonlinear part expanded at `old`."""
        coefficients = dict(linear)
        right = source - self.terms.nonlinear(old, self.points, vector)
        partials = self.terms.nonlinear_partials(old, self.points, vector)
        for name in self.settings.varied(self.equation):
            coefficients[name] = coefficients.get(name, 0.0) + partials[name]
            right = right + applied({name: partials[name]}, old)
        return coefficients, right

    def _equation_weights(self, lambdas: Lambdas) -> PerEquation:
        return jnp.broadcast_to(lambdas.pde, (self.terms.count, len(self.points)))
