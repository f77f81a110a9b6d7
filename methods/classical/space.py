"""Splines for each unknown across a mesh, and the points at which the statement is enforced.

Where the conditions are as many as the equation's order, this is collocation at Gauss points (de
Boor and Swartz, 1973), and the system is square. Otherwise, as on a region, it is least squares.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy.sparse import block_diag, vstack

from pipbench.methods.classical.mesh import Mesh
from pipbench.methods.classical.splines import (
    Line,
    along_each_axis,
    gauss_points,
    sparse,
    tensor_active,
)
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Face, Sites
from pipbench.problems.statement.symbols import Floats

Weights = Annotated[Floats, "weights"]
"""Those of every unknown's splines, in turn."""
MOST_DENSE_WEIGHTS = 48


def is_square(equation: Equation, across: int) -> bool:
    """`across` counts the axes that are not marched along."""
    faces = [face for face in equation.faces if across not in face.pins]
    orders = equation.orders[:, :across]
    if equation.domain.region or (across > 1 and (orders != orders[0]).any()):
        return False
    if across > 1 and any(face.axis is None for face in faces):
        return False
    counts = [sum(number in face.pins for face in faces) for number in range(across)]
    return counts == orders.sum(axis=0).tolist() and (across < 2 or bool(orders.all()))


class Space:
    """Points have every axis. If the last is marched along, they lie at its start."""

    def __init__(self, equation: Equation, mesh: Mesh, degree: int, square: bool) -> None:
        self.equation, self.across, self.square, self.degree = equation, len(mesh), square, degree
        axes = equation.axes[: self.across]
        self.breaks = [axis.low + axis.length * own for axis, own in zip(axes, mesh, strict=True)]
        self.lines = [
            [self._line(breaks, int(orders[number])) for number, breaks in enumerate(self.breaks)]
            for orders in equation.orders
        ]
        self.shapes = [tuple(line.size for line in lines) for lines in self.lines]
        self.ends = np.cumsum([0, *map(math.prod, self.shapes)])
        self.size = int(self.ends[-1])
        self.faces = [face for face in equation.faces if self.across not in face.pins]
        self._operators: dict[tuple[str, bool], Any] = {}

    def _line(self, breaks: Floats, order: int) -> Line:
        if self.square:
            return Line(breaks, self.degree + order - 1, self.degree)
        return Line(breaks, self.degree + max(0, order - 2), 1)

    @cached_property
    def nodes(self) -> list[Floats]:
        if self.square:
            return [gauss_points(breaks, self.degree) for breaks in self.breaks]
        nodes = []
        for breaks in self.breaks:  # The end elements hold many more splines than the others.
            first, last = (gauss_points(own, self.degree + 3) for own in (breaks[:2], breaks[-2:]))
            inner = gauss_points(breaks[1:-1], 3 if self.equation.domain.region else 2)
            nodes.append(np.unique(np.concatenate([first, inner, last])))
        return nodes

    @cached_property
    def points(self) -> Annotated[Floats, "points axes"]:
        every = self.whole(self.nodes)
        return np.asarray(every[self.equation.domain.contains(every)])

    @cached_property
    def sites(self) -> list[Sites]:
        return [face.sites(self.equation.domain, self._near(face)) for face in self.faces]

    def whole(self, nodes: Sequence[Floats]) -> Annotated[Floats, "points axes"]:
        return tensor_points([*nodes, *self.equation.domain.low[self.across :, None]])

    def _near(self, face: Face) -> Floats:
        """So that the rows are as many as the splines, a face also covers later axes' corners."""
        if not self.square or self.across < 2:
            return self.points
        later = [line.greville for line in self.lines[0][int(face.axis or 0) :]]
        return self.whole([*self.nodes[: face.axis], *later])

    def inside(self, derivative: str) -> Annotated[Any, "unknowns*points weights"]:
        """The map from weights to a derivative across, at the equations' points."""
        if (derivative, True) not in self._operators:
            self._keep((derivative, True), block_diag(self._blocks(self.points, derivative)))
        return self._operators[derivative, True]

    def on_faces(self, derivative: str) -> Annotated[Any, "unknowns*sites weights"]:
        """The same at every face's sites, with a periodic face's other side subtracted."""
        if (derivative, False) not in self._operators:
            each = []
            for face, at in zip(self.faces, self.sites, strict=True):
                signed = [
                    [sign * block for block in self._blocks(side, derivative)]
                    for sign, side in face.sides(at.points)
                ]
                each.append([sum(sides[1:], sides[0]) for sides in zip(*signed, strict=True)])
            self._keep((derivative, False), block_diag(list(map(vstack, zip(*each, strict=True)))))
        return self._operators[derivative, False]

    def _keep(self, key: tuple[str, bool], matrix: Any) -> None:
        self._operators[key] = (
            matrix.toarray() if self.size <= MOST_DENSE_WEIGHTS else matrix.tocsr()
        )

    def _blocks(self, points: Floats, derivative: str) -> list[Any]:
        orders = [derivative.count(letter) for letter in self.equation.domain.letters]
        return [
            sparse(*tensor_active(lines, points, orders), math.prod(shape))
            for lines, shape in zip(self.lines, self.shapes, strict=True)
        ]

    def part(self, weights: Floats, unknown: int) -> Floats:
        return weights[..., self.ends[unknown] : self.ends[unknown + 1]]

    def fitted(self, unknown: int, function: Callable[[Floats], Floats]) -> Floats:
        """One unknown's weights for a function of points."""
        lines = self.lines[unknown]
        values = function(self.whole(samples := [line.samples for line in lines]))
        tensor = np.nan_to_num(values, posinf=0, neginf=0).reshape(list(map(len, samples)))
        return along_each_axis([line.fitted for line in lines], tensor).ravel()

    def carried_over(self, other: "Space", weights: Weights) -> Weights:
        """A function from another space."""
        parts = []
        for unknown, (lines, theirs) in enumerate(zip(self.lines, other.lines, strict=True)):
            maps = [
                lambda values, a=a, b=b: a.fitted(b.matrix(a.samples) @ values)
                for a, b in zip(lines, theirs, strict=True)
            ]
            tensor = other.part(weights, unknown).reshape(other.shapes[unknown])
            parts.append(along_each_axis(maps, tensor).ravel())
        return np.concatenate(parts)

    def roughness(self, snapshots: Annotated[Floats, "snapshots weights"]) -> Mesh:
        """For each element of each axis, roughly the relative error of two degrees fewer."""
        found = [np.zeros(len(breaks) - 1) for breaks in self.breaks]
        for unknown, lines in enumerate(self.lines):
            tensor = self.part(snapshots, unknown).reshape(-1, *self.shapes[unknown])
            size = max(np.abs(tensor).max(), 1e-9 * np.abs(snapshots).max(), 1e-300)
            for number, line in enumerate(lines):
                order, middles = line.degree - 1, gauss_points(line.breaks, 1)
                along = np.moveaxis(tensor, number + 1, 0).reshape(line.size, -1)
                highest = np.abs(line.matrix(middles, order) @ along).max(axis=1)
                gain = 2 * (np.diff(line.breaks) / 4) ** order / math.factorial(order)
                found[number] = np.maximum(found[number], highest * gain / size)
        return found
