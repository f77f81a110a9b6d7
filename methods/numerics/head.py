"""The closed-form head: weighted rows from the statement (Wong et al., equation 2), solved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.collocation import Basis, Collocation, CollocationSettings, combine
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Jet

LinearSolve: TypeAlias = Callable[[Jet, jax.Array], jax.Array]
"""Maps an operator's coefficients, and the unweighted right-hand side of all rows, to a head."""


@dataclass(frozen=True, kw_only=True)
class HeadSettings(CollocationSettings):
    factorisation: ridge.Factorisation = setting("qr", help="qr or cholesky")
    linearisation: Literal["lagged", "newton"] = setting("lagged", help="lagged or newton")
    solves: int = setting(30, 1, 1000, help="The most linear solves for a nonlinear instance")
    tolerance: float = setting(
        1e-8, 0, 1, help="Stop once a solve changes u by less; with 0, always make every solve"
    )

    def varied(self, equation: Equation) -> list[str]:
        """What the nonlinear part is expanded in. Lagging is Newton with u itself frozen."""
        newton = self.linearisation == "newton"
        return [name for name in equation.nonlinear_derivatives if name or newton]

    def fixes_operator(self, equation: Equation) -> bool:
        """Whether every linear solve, of every instance, has the same matrix."""
        return not (equation.operator_parameters or self.varied(equation))


class Lambdas(NamedTuple):
    """The weight of the equation's rows (one, or one each; conditions have 1), and the ridge."""

    pde: Any
    ridge: Any


class Head:
    def __init__(
        self, equation: Equation, settings: HeadSettings, collocation: Collocation | None = None
    ) -> None:
        self.equation = equation
        self.settings = settings
        self.collocation = collocation or Collocation.of(equation, settings)
        self.points = self.collocation.points
        self.operator_is_fixed = settings.fixes_operator(equation)

    def solve_bytes(self, features: int) -> float:
        """The working memory of one solve that factors its own matrix."""
        return 32.0 * features * (len(self.points) + features)

    def rows(self, basis: Basis, coefficients: Jet, lambdas: Lambdas) -> jax.Array:
        weighted = {name: lambdas.pde * value for name, value in coefficients.items()}
        return jnp.hstack([combine(weighted, basis.interior), basis.conditions])

    def weighted(self, right: jax.Array, lambdas: Lambdas) -> jax.Array:
        count = len(self.points)
        weights = jnp.broadcast_to(lambdas.pde, count)
        return jnp.concatenate([weights, jnp.ones(right.shape[-1] - count)]) * right

    def fixed_factor(self, basis: Basis, lambdas: Lambdas) -> tuple[jax.Array, ridge.Factor]:
        """The rows of a linear part that no parameter changes, and their factorisation."""
        coefficients = self.equation.coefficients(self.points, self.equation.space.low)
        rows = self.rows(basis, coefficients, lambdas)
        return rows, ridge.factorise(rows, lambdas.ridge, self.settings.factorisation)

    def unexplained(self, right: jax.Array, lambdas: Lambdas, projected: jax.Array) -> jax.Array:
        """The share of a right-hand side that its projection misses, by Pythagoras, to 1e-7."""
        size = jnp.sum(self.weighted(right, lambdas) ** 2)
        return jnp.sqrt(jnp.abs(size - jnp.sum(projected**2)) / (size + 1e-300))

    def linear_solve(
        self, basis: Basis, lambdas: Lambdas, factored: tuple[jax.Array, ridge.Factor] | None = None
    ) -> LinearSolve:
        """Uses `factored`, from `fixed_factor`; or factors here, if an iteration can reuse that."""
        if factored or (self.operator_is_fixed and self.equation.nonlinear):
            rows, factor = factored or self.fixed_factor(basis, lambdas)
            return lambda _, right: ridge.solve_factored(
                factor, rows, self.weighted(right, lambdas), lambdas.ridge
            )
        return lambda coefficients, right: ridge.solve(
            self.rows(basis, coefficients, lambdas),
            self.weighted(right, lambdas),
            lambdas.ridge,
            self.settings.factorisation,
        )

    def solve(
        self,
        linear_solve: LinearSolve,
        interior: Jet,
        vector: Array,
        unrolled: bool = False,
        guess: Jet | None = None,
    ) -> tuple[jax.Array, Any]:
        """One instance's head, and whether its iteration settled.

        `unrolled` makes every solve whatever the tolerance, so that it can be differentiated.
        """
        equation, settings = self.equation, self.settings
        linear = equation.coefficients(self.points, vector)
        source, targets = self.collocation.source(vector), self.collocation.targets(vector)
        if equation.nonlinear is None:
            return linear_solve(linear, jnp.concatenate([source, targets])), True

        def step(carry: Any) -> Any:
            count, _, _, old = carry
            coefficients, right = self.linearised(linear, source, old, vector)
            head = linear_solve(coefficients, jnp.concatenate([right, targets]))
            new = {name: head @ interior[name] for name in old}
            moved, size = jax.lax.stop_gradient((new[""] - old[""], new[""]))
            return count + 1, jnp.linalg.norm(moved) / (jnp.linalg.norm(size) + 1e-300), head, new

        start = (
            0,
            jnp.inf,
            jnp.zeros(len(interior[""])),
            guess or self.collocation.first_guess(vector),
        )
        if unrolled or settings.tolerance == 0:
            return jax.lax.fori_loop(0, settings.solves, lambda _, c: step(c), start)[2], True
        _, change, head, _ = jax.lax.while_loop(
            lambda carry: (carry[0] < settings.solves) & (carry[1] > settings.tolerance),
            step,
            start,
        )
        # An iteration may stall at rounding error just short of its tolerance, and still be good.
        return head, change <= max(settings.tolerance, min(settings.tolerance**0.5, 1e-4))

    def misfit(self, basis: Basis, lambdas: Lambdas, head: jax.Array, vector: Array) -> jax.Array:
        """The true residual of the equation or of the conditions, whichever is relatively larger.

        They are judged apart, since least squares may give up one entirely to satisfy the other.
        """
        equation, collocation, weight = self.equation, self.collocation, lambdas.pde
        jet = {name: head @ features for name, features in basis.interior.items()}
        linear, level = equation.coefficients(self.points, vector), jnp.mean(jet[""] ** 2)
        residual = sum(c * jet[name] for name, c in linear.items()) - collocation.source(vector)
        residual += equation.nonlinear_at(jet, self.points, vector)
        # The second part keeps the scale from vanishing where u is flat.
        reach = equation.domain.reach
        terms = sum(c**2 * (jet[n] ** 2 + level / reach(n) ** 2) for n, c in linear.items())
        inside = jnp.sum((weight * residual) ** 2) / (jnp.sum(weight**2 * terms) + 1e-300)
        faces = zip(equation.faces, collocation.face_points, strict=True)
        lengths = np.concatenate([np.full(len(at), reach(face.derivative)) for face, at in faces])
        misses = (head @ basis.conditions - collocation.targets(vector)) * lengths
        return jnp.sqrt(jnp.maximum(inside, jnp.mean(misses**2) / (level + 1e-300)))

    def linearised(
        self, linear: Jet, source: jax.Array, old: Jet, vector: Array
    ) -> tuple[Jet, jax.Array]:
        """The equation's coefficients and source, with its nonlinear part expanded at `old`."""
        coefficients = dict(linear)
        right = source - self.equation.nonlinear_at(old, self.points, vector)
        partials = self.equation.nonlinear_partials(old, self.points, vector)
        for name in self.settings.varied(self.equation):
            coefficients[name] = coefficients.get(name, 0.0) + partials[name]
            right += partials[name] * old[name]
        return coefficients, right
