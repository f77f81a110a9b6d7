"""Steady flow in a box with sliding top and bottom, as Galerkin equations for its stream function.

With u = psi_y and v = -psi_x, and for every test function c that is clamped at the walls,

    nu (lap psi, lap c) = (u^2 - v^2, c_xy) + (u v, c_yy - c_xx).

Along each axis the basis is the polynomials that best match a clamped beam's modes. In it the
viscous term is nearly diagonal, and only the lowest modes need the true Jacobian.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import eigh

from pipbench.problems.geometry.domain import Axis
from pipbench.problems.schemes.bases import Polynomials
from pipbench.problems.statement.symbols import Floats

Amounts = Annotated[jax.Array, "x_modes y_modes"]
NODES_FOR_A_MODE = 1.25


class Flow(NamedTuple):
    """One instance."""

    viscosity: jax.Array
    walls: Annotated[jax.Array, "x_modes 2"]
    """The bottom's and the top's velocity."""


class Beam:
    """Orthonormal modes of one axis, and after them two cubics with unit slope at one end each."""

    def __init__(self, axis: Axis, count: int) -> None:
        self.axis, self.count = axis, count
        self.line = line = Polynomials.gauss(axis, max(count + 4, int(NODES_FOR_A_MODE * count)))
        # A Legendre polynomial from the third on, integrated twice, is clamped at both ends.
        bends = np.eye(count + 2)[:, 2:] * np.sqrt(np.arange(2, count + 2) + 0.5)
        self.series = legendre.legint(bends, 2, lbnd=-1)
        values = self.at(line.nodes)
        modes = eigh(values.T * line.weights @ values)[1][:, ::-1]
        modes /= np.sqrt(line.weights @ (values @ modes) ** 2)
        ends = np.zeros((count + 4, 2))
        for end, cubic in enumerate(([1, -1, -1, 1], [-1, -1, 1, 1])):
            ends[:4, end] = legendre.poly2leg(cubic) * axis.length / 8
        self.series = np.hstack([self.series @ modes, ends])
        self.tables = [self.at(line.nodes, order) for order in range(3)]
        self.tests = [table[:, :count].T * line.weights for table in self.tables]
        self.grams = [test @ table for test, table in zip(self.tests, self.tables, strict=True)]

    def at(self, x: Floats, order: int = 0) -> Floats:
        unit = (2 * x - self.axis.low - self.axis.high) / self.axis.length
        series = legendre.legder(self.series, order, 2 / self.axis.length)
        return np.asarray(legendre.legvander(unit, len(series) - 1) @ series)


class Galerkin:
    def __init__(self, axes: Sequence[Axis], counts: Sequence[int], dtype: Any) -> None:
        self.x, self.y = x, y = tuple(map(Beam, axes, counts))
        self.shape, self.dtype = (x.count, y.count), dtype
        self.x_tables = [table[:, : x.count].astype(dtype) for table in x.tables]
        self.y_tables = [table.astype(dtype) for table in y.tables]
        self.x_tests, self.y_tests = ([t.astype(dtype) for t in beam.tests] for beam in (x, y))
        self.x_grams = [gram[:, : x.count].astype(dtype) for gram in x.grams]
        self.y_grams = [gram.astype(dtype) for gram in y.grams]
        slopes, bends = ([np.diag(beam.grams[n]) for beam in (x, y)] for n in (1, 2))
        self.diagonal = (np.add.outer(*bends) + 2 * np.outer(*slopes)).astype(dtype)

    def velocities(self, flow: Flow, amounts: Amounts) -> tuple[Any, Any]:
        """At the quadrature's nodes."""
        whole, x, y = jnp.hstack([amounts, flow.walls]), self.x_tables, self.y_tables
        return x[0] @ (whole @ y[1].T), -x[1] @ (whole @ y[0].T)

    def residual(self, flow: Flow, amounts: Amounts) -> Any:
        """Divided by the viscosity."""
        whole, (u, v) = jnp.hstack([amounts, flow.walls]), self.velocities(flow, amounts)
        x, y = self.x_grams, self.y_grams
        viscous = np.diag(x[2])[:, None] * (whole @ y[0].T) + whole @ y[2].T
        viscous += 2 * x[1] @ whole @ y[1].T
        x, y, shear = self.x_tests, self.y_tests, u * v
        inertia = x[1] @ (u * u - v * v) @ y[1].T + x[0] @ shear @ y[2].T - x[2] @ shear @ y[0].T
        return viscous - inertia / flow.viscosity

    def jacobian(self, flow: Flow, amounts: Amounts, low: tuple[int, int]) -> Any:
        """In float32, among the `low` modes of each axis, with each row divided by `diagonal`."""
        u, v = (part / flow.viscosity for part in self.velocities(flow, amounts))
        x, y = self.x_grams, self.y_grams
        # The derivatives of the test function and of psi along x and y, and the factor between.
        parts = [
            *((1, 0, 1, 1, -2 * u), (1, 1, 1, 0, -2 * v), (0, 0, 2, 1, -v)),
            *((0, 1, 2, 0, u), (2, 0, 0, 1, v), (2, 1, 0, 0, -u)),
        ]

        def pairs(tests: Floats, table: Floats, count: int) -> Any:
            return jnp.einsum("ip,pk->pik", tests[:count], table[:, :count]).astype("float32")

        left: list[Any] = []
        right: list[Any] = []
        for test_x, psi_x, test_y, psi_y, factor in parts:
            left.append(pairs(self.x_tests[test_x], self.x_tables[psi_x], low[0]))
            along_y = pairs(self.y_tests[test_y], self.y_tables[psi_y], low[1])
            right.append(jnp.tensordot(factor.astype("float32"), along_y, 1))
        for along_x, along_y in ((x[2], y[0]), (x[0], y[2]), (2 * x[1], y[1])):
            left.append(along_x[None, : low[0], : low[0]].astype("float32"))
            right.append(along_y[None, : low[1], : low[1]].astype("float32"))
        whole = jnp.einsum("pik,pjl->ijkl", jnp.concatenate(left), jnp.concatenate(right))
        rows = self.diagonal[: low[0], : low[1]].reshape(-1, 1).astype("float32")
        return whole.reshape(len(rows), len(rows)) / rows

    def refined(self, coarse: "Galerkin", amounts: Amounts) -> Any:
        """A coarser system's solution, in this one's modes."""
        x, y = (
            (own.tests[0] @ other.at(own.line.nodes)[:, : other.count]).astype(self.dtype)
            for own, other in ((self.x, coarse.x), (self.y, coarse.y))
        )
        return x @ amounts @ y.T
