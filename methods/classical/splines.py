"""Tensor products of B-splines over a mesh, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.interpolate import BSpline
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

from pipbench.problems.statement.symbols import Floats

Indices = Annotated[Any, "points active"]
Amounts = Annotated[Floats, "points active"]


def gauss_points(breaks: Floats, count: int) -> Floats:
    """That many in each element."""
    shares = (leggauss(count)[0] + 1) / 2
    return np.ravel(breaks[:-1, None] + np.outer(np.diff(breaks), shares))


def sparse(indices: Indices, amounts: Amounts, columns: int) -> Any:
    starts = indices.shape[1] * np.arange(len(indices) + 1)
    return csr_array((amounts.ravel(), indices.ravel(), starts), (len(indices), columns))


@dataclass(frozen=True, eq=False)
class Line:
    """Piecewise polynomials along one axis, with each inner break a knot `repeats` times."""

    breaks: Floats
    degree: int
    repeats: int

    @cached_property
    def knots(self) -> Floats:
        ends = [self.degree + 1]
        return np.repeat(self.breaks, ends + [self.repeats] * (len(self.breaks) - 2) + ends)

    @property
    def size(self) -> int:
        return len(self.knots) - self.degree - 1

    @property
    def greville(self) -> Floats:
        """One point for each function, at which they can interpolate."""
        means = np.convolve(self.knots[1:-1], np.ones(self.degree) / self.degree, "valid")
        return np.asarray(np.clip(means, self.breaks[0], self.breaks[-1]))

    def active(self, x: Floats, order: int = 0) -> tuple[Indices, Amounts]:
        """The functions that are not zero at each point, and that derivative of each."""
        width = self.degree + 1
        element = np.clip(np.searchsorted(self.breaks, x, "right") - 1, 0, len(self.breaks) - 2)
        indices = (element * self.repeats)[:, None] + np.arange(width)
        # Functions whose numbers differ by `width` never overlap, so one spline holds them all.
        combs = np.eye(width)[np.arange(self.size) % width]
        values = BSpline.construct_fast(self.knots, combs, self.degree)(x, order)
        return indices, np.take_along_axis(values, indices % width, axis=1)

    def matrix(self, x: Floats, order: int = 0) -> Any:
        return sparse(*self.active(x, order), self.size)

    @property
    def samples(self) -> Floats:
        return gauss_points(self.breaks, self.degree + 1)

    def fitted(self, values: Annotated[Floats, "samples lines"]) -> Annotated[Floats, "size lines"]:
        """The L2 projection of values at `samples`."""
        weights = np.outer(np.diff(self.breaks), leggauss(self.degree + 1)[1]).ravel()
        matrix = self.matrix(self.samples)
        weighted = matrix.T.multiply(weights).tocsr()
        return np.asarray(splu((weighted @ matrix).tocsc()).solve(weighted @ values))


def tensor_active(
    lines: Sequence[Line], points: Floats, orders: Sequence[int] = ()
) -> tuple[Indices, Amounts]:
    indices, amounts = np.zeros((len(points), 1), int), np.ones((len(points), 1))
    for number, line in enumerate(lines):
        distinct, where = np.unique(points[:, number], return_inverse=True)
        own, values = (
            part[where] for part in line.active(distinct, orders[number] if orders else 0)
        )
        width = indices.shape[1] * own.shape[1]
        indices = (line.size * indices[:, :, None] + own[:, None]).reshape(len(points), width)
        amounts = (amounts[:, :, None] * values[:, None]).reshape(len(points), width)
    return indices, amounts


def along_each_axis(maps: Sequence[Any], tensor: Floats) -> Floats:
    """Applies one map, from (size, lines) to (other size, lines), along each axis in turn."""
    for change in maps:
        changed = change(tensor.reshape(len(tensor), -1))
        tensor = np.moveaxis(changed.reshape(len(changed), *tensor.shape[1:]), 0, -1)
    return tensor
