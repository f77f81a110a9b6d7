"""Chebyshev collocation for a fixed operator that is a sum of one-axis operators.

On one axis the inverse is a small matrix. On two, the first axis is diagonalised (Haidvogel and
Zang, 1979), and so is the second unless it is time, whose eigenvectors are useless. A term in u
alone is handled by Picard iteration on that inverse (Clenshaw and Norton, 1963).
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import legendre

from pipbench.methods.classical.polynomial import TensorPolynomials
from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.numerics import chebyshev
from pipbench.methods.numerics.structure import coefficients_at, constant_coefficients, is_plain
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.geometry.polynomials import differentiation, vandermonde
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Face
from pipbench.problems.statement.symbols import Array, Floats, Points, Vector

MOST_ITERATIONS = 60


def is_separable(equation: Equation) -> bool:
    if not is_plain(equation):
        return False
    names, letters = equation.linear_derivatives, equation.domain.letters
    orders = [max(name.count(letter) for name in names) for letter in letters]
    conditions = [sum(face.axis == i for face in equation.faces) for i in range(len(letters))]
    if equation.operator_parameters or any(equation.nonlinear_derivatives) or orders != conditions:
        return False
    if len(letters) != 2:
        return len(letters) == 1 and orders[0] > 0 and _is_invertible(equation, orders[0])
    # A pure second derivative between fixed values has real, well-conditioned eigenvectors.
    x, y = letters[0], letters[1]
    return (
        set(names) in ({x + x, y + y}, {x + x, y + y, ""}, {x + x, y}, {x + x, y, ""})
        and all(face.opposite is None and not face.derivative for face in equation.faces)
        and constant_coefficients(equation) is not None
    )


def _is_invertible(equation: Equation, order: int) -> bool:
    """Not so if the conditions leave a constant free, as two derivative conditions do."""
    return bool(np.linalg.cond(_line(equation, 0, order + 8).operator) < 1e11)


class Line(NamedTuple):
    """One axis. The unknowns are u at the `inner` nodes, and the conditions give the others."""

    faces: list[Face]
    inner: Floats
    operator: Floats
    """The operator from inner values to inner nodes."""
    from_targets: Floats
    """What the conditions' targets add to it."""
    analysis: Floats
    """From inner values, then targets, to Chebyshev coefficients."""


def _line(equation: Equation, number: int, count: int) -> Line:
    axis = equation.axes[number]
    faces = [face for face in equation.faces if face.axis == number]

    def rows(at: Floats, name: str) -> Any:
        return vandermonde(axis, count, at) @ differentiation(axis, count, len(name))

    # Gauss points, as many as the conditions leave free: rectangular collocation.
    inner = axis.low + axis.length * (1 + legendre.leggauss(count - len(faces))[0]) / 2
    points = np.tile(equation.domain.low, (len(inner), 1))
    points[:, number] = inner
    operator: Any = sum(
        column[:, None] * rows(inner, name)
        for name, column in coefficients_at(equation, points).items()
        if set(name) == {axis.name} or (not name and number == 0)
    )
    conditions = [
        sum(sign * rows(at[:, number], str(face.derivative)) for sign, at in face.sides(points[:1]))
        for face in faces
    ]
    analysis = np.linalg.inv(np.vstack([rows(inner, ""), *conditions]))
    full = operator @ analysis
    return Line(faces, inner, full[:, : len(inner)], full[:, len(inner) :], analysis)


class Inverse(NamedTuple):
    """On one axis."""

    matrix: Array

    def __call__(self, right: jax.Array) -> jax.Array:
        return jnp.asarray(self.matrix @ right)


class InverseForEachMode(NamedTuple):
    """With the first axis diagonalised, and a matrix along time for each of its modes."""

    modes: Array
    to_modes: Array
    matrices: Array

    def __call__(self, right: jax.Array) -> jax.Array:
        in_modes = (self.matrices * (self.to_modes @ right)[:, None]).sum(axis=-1)
        return jnp.asarray(self.modes @ in_modes)


class DiagonalInverse(NamedTuple):
    """With both axes diagonalised."""

    modes: Array
    to_modes: Array
    gains: Array
    other: Array
    to_other: Array

    def __call__(self, right: jax.Array) -> jax.Array:
        in_modes = self.gains * (self.to_modes @ right @ self.to_other)
        return jnp.asarray(self.modes @ in_modes @ self.other)


AnyInverse = Inverse | InverseForEachMode | DiagonalInverse


class SeparableKernel(Kernel[AnyInverse]):
    def __init__(self, equation: Equation, counts: Sequence[int], tolerance: float) -> None:
        self.equation, self.counts, self.tolerance = equation, counts, tolerance
        self.lines = [_line(equation, number, count) for number, count in enumerate(counts)]
        self.inner = tensor_points([line.inner for line in self.lines])
        pairs = zip(equation.axes, counts, strict=True)
        self.to_grid = [vandermonde(axis, count, axis.nodes) for axis, count in pairs]

    @property
    def bytes_per_instance(self) -> float:
        return 8.0 * len(self.equation.domain.grid)

    @property
    def advice(self) -> Mapping[Status, str]:
        return chebyshev.ADVICE

    def init(self) -> AnyInverse:
        lines = self.lines
        if len(lines) == 1:
            return Inverse(np.linalg.inv(lines[0].operator).astype(float))
        rates, modes = (part.real for part in np.linalg.eig(lines[0].operator))
        if len(lines[1].faces) == 1:
            shifted = lines[1].operator + rates[:, None, None] * np.eye(len(lines[1].inner))
            return InverseForEachMode(modes, np.linalg.inv(modes), np.linalg.inv(shifted))
        other_rates, other = (part.real for part in np.linalg.eig(lines[1].operator))
        gains = 1 / (rates[:, None] + other_rates)
        return DiagonalInverse(modes, np.linalg.inv(modes), gains, other.T, np.linalg.inv(other).T)

    def _targets(self, number: int, across: Sequence[Floats], vector: Vector) -> jax.Array:
        """The targets of one axis's conditions, (conditions, points across)."""
        points = tensor_points([*across[:number], np.zeros(1), *across[number:]])
        faces = self.lines[number].faces
        return jnp.stack([self.equation.target_at(face, points, vector) for face in faces])

    def compute(self, state: AnyInverse, vector: Vector) -> Computed:
        lines = self.lines
        right = self.equation.source_over([line.inner for line in lines], vector)
        if len(lines) == 1:
            ends = self._targets(0, [], vector)[:, 0]
            u, settled = self._iterate(state, right - lines[0].from_targets @ ends, vector)
            amounts = lines[0].analysis @ jnp.concatenate([u, ends])
        else:
            x, y = lines
            y_ends = np.array([face.coordinate for face in y.faces])
            sides = self._targets(0, [np.concatenate([y.inner, y_ends])], vector)
            ends = self._targets(1, [x.inner], vector).T
            right -= x.from_targets @ sides[:, : len(y.inner)] + ends @ y.from_targets.T
            u, settled = self._iterate(state, right, vector)
            amounts = x.analysis @ jnp.vstack([jnp.hstack([u, ends]), sides]) @ y.analysis.T
        tail = chebyshev.tail(amounts)
        resolved = tail <= chebyshev.LARGEST_TAIL
        status = first_failure((settled, Status.UNSETTLED), (resolved, Status.UNRESOLVED))
        return Computed(amounts, status, tail)

    def _iterate(
        self, invert: AnyInverse, right: jax.Array, vector: Vector
    ) -> tuple[jax.Array, Any]:
        linear = invert(right)
        if self.equation.nonlinear is None:
            return linear, True

        def step(carry: Any) -> Any:
            count, _, old = carry
            term = self.equation.nonlinear_at({"": old.ravel()}, self.inner, vector)
            new = linear - invert(term.reshape(old.shape))
            return count + 1, jnp.sum((new - old) ** 2), new

        allowed = self.tolerance**2 * jnp.sum(linear**2)
        _, change, u = jax.lax.while_loop(
            lambda carry: (carry[0] < MOST_ITERATIONS) & (carry[1] > allowed),
            step,
            (0, jnp.inf, linear),
        )
        return u, change <= allowed

    def on_grid(self, state: AnyInverse, solution: jax.Array) -> Scored:
        values = self.to_grid[0] @ solution
        return jnp.ravel(values if len(self.to_grid) == 1 else values @ self.to_grid[1].T)

    def at(self, state: AnyInverse, solution: jax.Array, points: Points) -> Scored:
        return solution.ravel() @ TensorPolynomials(self.equation, self.counts)(points, [""])[""]
