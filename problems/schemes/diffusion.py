"""-div(a grad u) = f on a box, with u = 0 around it: one spectral element, conjugate gradients.

With s = sqrt(a), the operator is s (-lap + q) s for a function q. So s^-1 lap^-1 s^-1, applied by
fast diagonalisation, is a preconditioner whose quality does not depend on the resolution (Concus
and Golub, 1973). It is unsuitable for a coefficient with jumps.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import eigh

from pipbench.problems.schemes.bases import Polynomials, share
from pipbench.problems.schemes.recognition import has_form, is_zero, wall_values
from pipbench.problems.schemes.scheme import Effort, Outcome, TensorScheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

MOST_STEPS = 200


class _Descent(NamedTuple):
    steps: Any
    values: jax.Array
    residual: jax.Array
    direction: jax.Array
    energy: jax.Array
    """The residual times its preconditioned self."""


def _coefficient(equation: Equation, point: jax.Array, vector: Vector) -> jax.Array:
    leading = equation.axes[0].name * 2
    return -equation.terms.coefficients(point[None], vector)[leading][0, 0, 0]


class DiffusionScheme(TensorScheme):
    LADDER = tuple(Effort((count, count)) for count in (28, 40, 56, 80, 112))

    @staticmethod
    def fits(equation: Equation) -> bool:
        if equation.is_system or len(equation.axes) != 2 or equation.nonlinear:
            return False
        x, y = equation.domain.letters[0], equation.domain.letters[1]
        walls = wall_values(equation) or {}
        if set(equation.derivatives) - {"", x, y} != {x + x, y + y} or len(equation.faces) != 4:
            return False

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            with_slopes = jax.value_and_grad(lambda point: _coefficient(equation, point, vector))
            a, slopes = jax.vmap(with_slopes)(points)
            # A slope that the statement leaves out must have a zero coefficient here too.
            u = {x: 1.0, y: 1.0} | {name: values[0] for name, values in jet.items()}
            return [-a * (u[x + x] + u[y + y]) - slopes[:, 0] * u[x] - slopes[:, 1] * u[y]]

        are_zero = len(walls) == 4 and all(is_zero(equation, face) for face in walls.values())
        return are_zero and has_form(equation, form)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        self.lines = list(map(Polynomials.lobatto, equation.axes, effort.counts))
        (x_rates, x_modes), (y_rates, y_modes) = (
            eigh(line.stiffness[1:-1, 1:-1], np.diag(line.weights[1:-1])) for line in self.lines
        )
        self.modes = self.cast(x_modes), self.cast(y_modes)
        self.gains = self.cast(1 / np.add.outer(x_rates, y_rates))
        self.weights = self.cast(np.outer(*(line.weights for line in self.lines)))

    def compute(self, state: Any, vector: Vector) -> Outcome:
        terms, nodes = self.equation.terms, [line.nodes for line in self.lines]
        leading = self.equation.axes[0].name * 2
        a = -self.cast(terms.coefficient_over(leading, nodes, vector)[0])
        load = (self.cast(terms.source_over(nodes, vector)[0]) * self.weights)[1:-1, 1:-1]
        weighted, unscale = a * self.weights, jax.lax.rsqrt(jnp.abs(a[1:-1, 1:-1]))
        along_x, along_y = (self.cast(line.slope[:, 1:-1]) for line in self.lines)
        x_modes, y_modes = self.modes

        def operator(u: jax.Array) -> Any:
            across = along_x.T @ (weighted[:, 1:-1] * (along_x @ u))
            return across + (weighted[1:-1] * (u @ along_y.T)) @ along_y

        def preconditioned(residual: jax.Array) -> Any:
            in_modes = self.gains * (x_modes.T @ (unscale * residual) @ y_modes)
            return unscale * (x_modes @ in_modes @ y_modes.T)

        def step(old: _Descent) -> _Descent:
            image = operator(old.direction)
            length = old.energy / jnp.sum(image * old.direction)
            residual = old.residual - length * image
            better = preconditioned(residual)
            energy = jnp.sum(better * residual)
            direction = better + energy / old.energy * old.direction
            values = old.values + length * old.direction
            return _Descent(old.steps + 1, values, residual, direction, energy)

        first = preconditioned(load)
        start = _Descent(0, jnp.zeros_like(load), load, first, jnp.sum(first * load))
        allowed = self.effort.tolerance**2 * start.energy
        end = jax.lax.while_loop(
            lambda now: (now.steps < MOST_STEPS) & (now.energy > allowed), step, start
        )
        highest = self.cast(self.lines[0].analysis[-2:, 1:-1]) @ end.values
        tail = share(highest, end.values, jnp)
        return Outcome(end.values[..., None], tail, end.energy <= allowed)

    def reader(self, number: int, coordinates: Any, xp: Any) -> Any:
        return self.lines[number].reader(coordinates, xp)[:, 1:-1]
