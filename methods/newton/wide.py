"""The wide, untrained body and its collocation, stretched around the labels' steepest layer."""

import numpy as np

from pipbench.methods.newton.settings import PilNewtonSettings
from pipbench.methods.numerics.body import Body, per_axis
from pipbench.methods.numerics.collocation import Collocation
from pipbench.methods.numerics.head import Head, Lambdas
from pipbench.methods.numerics.warp import Warp
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats


def layer_centres(equation: Equation, labels: Floats) -> Floats:
    """Where on each axis, scaled to [-1, 1], the labels bend most. The middle, without labels."""
    fields, centres = np.zeros((len(labels), *equation.domain.shape)), []
    fields[:, equation.domain.grid_mask] = labels[..., 0] if equation.is_system else labels
    for axis, size in enumerate(equation.domain.shape, start=1):
        bends = np.moveaxis(np.diff(fields, 2, axis=axis), axis, -1) ** 4
        weights = bends.sum(axis=tuple(range(bends.ndim - 1)))
        centres.append(weights @ np.linspace(-1, 1, size)[1:-1] / (weights.sum() or 1))
    return np.array(centres)


class WideBody:
    def __init__(self, equation: Equation, settings: PilNewtonSettings, centres: Floats) -> None:
        self.equation, self.settings = equation, settings
        self.body, nodes = Body.over(equation, settings), settings.nodes(equation)
        weights = np.full([len(axis) for axis in nodes], settings.pde_weight)
        if any(settings.focus):
            warps = tuple(map(Warp, centres.tolist(), *self.check(equation, settings)))
            self.body = self.body.clone(warps=warps)
            for number, (axis, warp) in enumerate(zip(equation.axes, warps, strict=True)):
                even = nodes[number]
                unit = warp.inverse(2 * (even - axis.low) / axis.length - 1)
                nodes[number] = axis.low + axis.length * (unit + 1) / 2
                if axis.name != "t":  # Unweighted, the layer's huge residuals would drown the rest.
                    np.moveaxis(weights, number, -1)[...] *= np.gradient(nodes[number], even)
        self.head = Head(equation, settings, Collocation.over(equation, nodes))
        inside = equation.domain.contains(tensor_points(nodes))
        self.lambdas = Lambdas(weights.ravel()[inside], settings.ridge)

    @staticmethod
    def check(equation: Equation, settings: PilNewtonSettings) -> list[tuple[float, ...]]:
        return [per_axis(name, getattr(settings, name), equation) for name in ("layer", "focus")]
