"""One instance's least-squares problem on one time window, and damped Newton for it."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.blocks import Table
from pipbench.methods.numerics.collocation import Basis, Collocation, applied, combine
from pipbench.methods.numerics.head import HeadWeights, RightSide, Rows
from pipbench.problems.statement.symbols import Coefficients, Floats, Jet, PerEquation, Vector

DAMPINGS = np.array([1, 0.5, 0.25, 0.1, 0.03, 0.005])
SHIFT = 1e-10
"""Added to the Gram matrix of the preconditioned rows, whose eigenvalues are near 1 or near 0."""

Lower = Annotated[jax.Array, "weights weights"]


class Sampled(NamedTuple):
    """All that the rows need of a function. It is linear in the head."""

    jet: Jet
    left_sides: Annotated[jax.Array, "sites"]


class Iterate(NamedTuple):
    head: HeadWeights
    sampled: Sampled
    lower: Lower
    """The Cholesky factor of a recent Gram matrix. It is reused for as long as it serves."""
    is_stale: Any
    is_done: Any = False
    steps: Any = 0
    factorisations: Any = 0


class Units(NamedTuple):
    """What makes every row a pure number of about the same size."""

    unknowns: Floats
    slopes: dict[str, float]

    def of(self, derivative: str) -> Annotated[Floats, "unknowns 1"]:
        return self.unknowns[:, None] * math.prod(self.slopes[letter] for letter in derivative)


@dataclass(frozen=True, eq=False)
class Window:
    collocation: Collocation
    vector: Vector
    interior: dict[str, Table]
    conditions: Annotated[jax.Array, "weights sites"]
    linear: Coefficients
    source: PerEquation
    targets: Annotated[jax.Array, "sites"]
    weights: RightSide

    @classmethod
    def of(
        cls, collocation: Collocation, basis: Basis, vector: Vector, units: Units, guess: Jet
    ) -> "Window":
        """The rows are weighted by the size that their terms have near `guess`."""
        terms, points = collocation.equation.terms, collocation.points
        linear = terms.coefficients(points, vector)
        sizes = [_size(_linearised(collocation, linear, guess, vector), units).ravel()]
        for face, at in zip(collocation.equation.faces, collocation.sites, strict=True):
            coefficients = terms.face_coefficients(face, at, vector)
            sizes.append(_size({name: c[None] for name, c in coefficients.items()}, units).ravel())
        conditions = collocation.condition_rows(basis.conditions, vector)
        known = (collocation.source(vector), collocation.targets(vector))
        weights = jax.lax.stop_gradient(1 / jnp.concatenate(sizes))
        return cls(collocation, vector, basis.interior, conditions, linear, *known, weights)

    def sample(self, head: HeadWeights) -> Sampled:
        return Sampled(self.collocation.jet(head, self.interior), head @ self.conditions)

    def misfit(self, sampled: Sampled) -> jax.Array:
        """Half the sum of the weighted residuals' squares."""
        terms, points = self.collocation.equation.terms, self.collocation.points
        inside = applied(self.linear, sampled.jet) - self.source
        inside += terms.nonlinear(sampled.jet, points, self.vector)
        misses = jnp.concatenate([inside.ravel(), sampled.left_sides - self.targets])
        return jnp.sum((self.weights * misses) ** 2) / 2

    def rows(self, jet: Jet) -> Rows:
        coefficients = _linearised(self.collocation, self.linear, jet, self.vector)
        unweighted = jnp.hstack([combine(coefficients, self.interior), self.conditions])
        return unweighted * self.weights[None]

    def factor(self, jet: Jet) -> Lower:
        rows = self.rows(jet)
        gram = rows @ rows.T
        shift = SHIFT + 1e-15 * jnp.trace(gram)
        return jax.lax.linalg.cholesky(gram + shift * jnp.eye(len(gram)), symmetrize_input=False)

    def direction(self, sampled: Sampled, lower: Lower) -> tuple[jax.Array, HeadWeights]:
        """The misfit, and the Gauss-Newton step from there."""
        misfit, slopes = jax.value_and_grad(self.misfit)(sampled)
        gradient = self.conditions @ slopes.left_sides
        for name, table in self.interior.items():
            gradient += table @ slopes.jet[name].ravel()
        return misfit, -ridge.backward(lower, ridge.forward(lower, gradient))

    def solve(self, start: Iterate, most_steps: int, tolerance: float) -> Iterate:
        return jax.lax.while_loop(
            lambda now: ~now.is_done & (now.steps < most_steps),
            lambda now: self._step(now, tolerance),
            start._replace(is_done=jnp.asarray(False)),
        )

    def _step(self, now: Iterate, tolerance: float) -> Iterate:
        lower = jax.lax.cond(now.is_stale, lambda: self.factor(now.sampled.jet), lambda: now.lower)
        before, step = self.direction(now.sampled, lower)
        change = self.sample(step)

        def moved(damping: Any) -> Sampled:
            return Sampled(*jax.tree.map(lambda a, b: a + damping * b, now.sampled, change))

        misfits = jax.vmap(lambda damping: self.misfit(moved(damping)))(DAMPINGS)
        best = jnp.argmin(jnp.where(jnp.isnan(misfits), jnp.inf, misfits))
        gain = misfits[best] / before
        damping = jnp.where(gain < 1, jnp.asarray(DAMPINGS)[best], 0.0)
        sampled = jax.lax.cond(gain < 1, lambda: moved(damping), lambda: now.sampled)
        sizes = jnp.linalg.norm(sampled.jet[""]) + 1e-300
        length = jnp.linalg.norm(change.jet[""]) / sizes
        # The misfit stops falling once the features, not the iteration, are what limits it.
        at_floor = ~(gain < 0.8) & (length < 1e-5)
        is_stuck = now.is_stale & ~(gain < 0.99) & (damping != DAMPINGS[-1])
        is_done = (length < tolerance) | at_floor | is_stuck
        return Iterate(
            head=now.head + jnp.where(gain < 1, damping * step, 0.0),
            sampled=sampled,
            lower=lower,
            is_stale=~is_done & ~(gain < 0.02),
            is_done=is_done,
            steps=now.steps + 1,
            factorisations=now.factorisations + now.is_stale,
        )


def _linearised(
    collocation: Collocation, linear: Coefficients, jet: Jet, vector: Vector
) -> Coefficients:
    partials = collocation.equation.terms.nonlinear_partials(jet, collocation.points, vector)
    return linear | {name: linear.get(name, 0.0) + part for name, part in partials.items()}


def _size(coefficients: Coefficients, units: Units) -> PerEquation:
    """It is kept from vanishing where all the coefficients do."""
    finite = {
        name: jnp.abs(jnp.nan_to_num(c, posinf=0, neginf=0)) for name, c in coefficients.items()
    }
    sizes = applied(finite, {name: jnp.asarray(units.of(name)) for name in finite})
    return sizes + 1e-6 * sizes.mean(axis=1, keepdims=True) + 1e-150
