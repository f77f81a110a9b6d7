"""The nodes that a Fourier operator works on, and the splines that take it to the scoring grid."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.interpolate import make_interp_spline

from pipbench.methods.operators.spectral import Circle
from pipbench.problems.geometry.domain import Axis, tensor_points
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats

PADDING = 0.25
"""Of an axis that is not periodic, so that its two ends do not meet."""
FEWEST_NODES = 16
MOST_NODES = 4096
MODES = {1: 16, 2: 5, 3: 3}
"""By the number of axes, for a periodic one."""
LABEL_MISS, INPUT_MISS = 1e-3, 1e-2


class Lattice:
    """Evenly spaced nodes over the whole box. Beyond two axes, time is carried as channels."""

    def __init__(self, equation: Equation, counts: Sequence[int], modes: Sequence[int]) -> None:
        self.equation, self.counts = equation, tuple(map(int, counts))
        pairs = list(zip(equation.axes, self.counts, strict=True))
        self.points = tensor_points([np.linspace(a.low, a.high, count) for a, count in pairs])
        self.is_inside = equation.domain.contains(self.points)
        self.splines = [_spline(axis.size, count).astype("float32") for axis, count in pairs]
        self.shape = self.counts[: transformed_axes(equation)]
        self.layers = math.prod(self.counts[len(self.shape) :])
        periodic = {face.axis for face in equation.faces if face.opposite is not None}
        self.is_periodic = [number in periodic for number in range(len(self.shape))]
        usual = MODES.get(len(self.shape), 3)
        self.circles = [
            _circle(count, is_periodic, own or round(usual * (1 if is_periodic else 1 + PADDING)))
            for count, is_periodic, own in zip(self.shape, self.is_periodic, modes, strict=False)
        ]

    def landmarks(self) -> Annotated[Floats, "*shape channels"]:
        """Where each node is, smoothly on a periodic axis, and whether it lies in the region."""
        places = np.meshgrid(*(np.linspace(-1, 1, count) for count in self.shape), indexing="ij")
        channels: list[Any] = []
        for place, is_periodic in zip(places, self.is_periodic, strict=True):
            channels += [np.cos(np.pi * place), np.sin(np.pi * place)] if is_periodic else [place]
        if region := self.equation.domain.region:
            depth = -region.distance(self.points[:: self.layers, :2]).reshape(self.shape)
            channels += [depth >= 0, depth / np.abs(depth).max()]
        return np.stack(channels, axis=-1)

    def on_grid(
        self, values: Annotated[jax.Array, "*shape batch layers*scored"]
    ) -> Annotated[jax.Array, "batch points*scored"]:
        batch, domain = values.shape[-2], self.equation.domain
        values = jnp.moveaxis(values, -2, 0).reshape(batch, *self.counts, -1)
        for axis, spline in enumerate(self.splines, start=1):
            if spline.shape[0] != spline.shape[1]:
                values = jnp.moveaxis(jnp.tensordot(values, spline, (axis, 1)), -1, axis)
        if domain.region:
            inside = np.flatnonzero(domain.grid_mask)
            values = values.reshape(batch, domain.grid_mask.size, -1)[:, inside]
        return values.reshape(batch, -1)


def transformed_axes(equation: Equation) -> int:
    letters = equation.domain.letters
    return len(letters.removesuffix("t")) if len(letters) > 2 else len(letters)


def enough_nodes(
    equation: Equation, labels: Floats, inputs: Annotated[Floats, "instances points functions"]
) -> list[int]:
    """On each axis, the fewest whose splines hold the labels and the input functions."""
    domain, counts = equation.domain, []
    for number, axis in enumerate(equation.axes):
        if domain.region and number < 2:  # No line of the grid need be whole.
            counts.append(min(axis.size, max(FEWEST_NODES, axis.size // 2)))
            continue
        each = [(inputs[..., i], INPUT_MISS) for i in range(inputs.shape[-1])]
        grams = [(_gram(equation, v, number), miss) for v, miss in [(labels, LABEL_MISS), *each]]
        counts.append(max(_fewest(axis, gram, miss) for gram, miss in grams))
    transformed = transformed_axes(equation)
    excess = max(1.0, math.prod(counts[:transformed]) / MOST_NODES) ** (1 / transformed)
    return [max(2, round(count / excess)) for count in counts[:transformed]] + counts[transformed:]


def _gram(equation: Equation, values: Floats, number: int) -> Floats:
    """Of the lines along one axis, or of enough points on each to tell how many nodes they need."""
    domain = equation.domain
    fields = np.zeros((*domain.shape, values.size // len(domain.grid)))
    fields[domain.grid_mask] = np.moveaxis(values, 1, 0).reshape(len(domain.grid), -1)
    lines = np.moveaxis(fields, number, 0).reshape(domain.shape[number], -1)
    lines = lines[np.linspace(0, len(lines) - 1, min(len(lines), MOST_NODES // 4)).astype(int)]
    return np.asarray(lines @ lines.T)


def _fewest(axis: Axis, gram: Floats, miss: float) -> int:
    count = FEWEST_NODES
    while count < 0.8 * len(gram):
        span = np.linalg.qr(_spline(len(gram), count))[0]
        if np.vdot(span, gram @ span) >= (1 - miss**2) * np.trace(gram):
            return count
        count = math.ceil(1.2 * count)
    return min(axis.size, MOST_NODES)


def _spline(size: int, count: int) -> Annotated[Floats, "size count"]:
    through = make_interp_spline(np.linspace(0, 1, count), np.eye(count), min(3, count - 1))
    return np.asarray(through(np.linspace(0, 1, size)))


def _circle(count: int, is_periodic: bool, modes: int) -> Circle:
    """By the trapezoid rule, which counts the two ends of a period as one node."""
    length = 1.0 if is_periodic else 1 / (1 + PADDING)
    shares = np.full(count, length / (count - 1))
    shares[[0, -1]] /= 2
    return Circle(np.linspace(0, length, count), shares, max(1, min(modes, count // 2)))
