"""Measures how well a problem's reference satisfies the equation that methods receive.

Derivatives come from finite differences of the reference's values, so nothing is assumed about
how it was computed.
"""

from collections.abc import Callable
from math import factorial

import jax
import numpy as np

from pipbench.problems.data.problem import Problem
from pipbench.problems.data.stored import Stored
from pipbench.problems.geometry.domain import Domain, tensor_points
from pipbench.problems.geometry.splines import grid_spline
from pipbench.problems.statement.symbols import Floats

STENCIL = 7
STEPS = (1e-2, 1e-3, 1e-4)
"""Spacings, as shares of an axis. Smooth or noisy references need the first, shocks the last."""


def mismatches(problem: Problem, vector: Floats, count: int = 24) -> dict[str, float]:
    """The relative residual of the equation, and of each condition, for one instance."""
    equation, domain = problem.equation, problem.equation.domain
    points = np.random.RandomState(0).uniform(domain.low, domain.high, (count, len(domain.axes)))
    function = _reference_function(problem, vector)
    found: dict[str, list[float]] = {}
    with jax.enable_x64(True):
        for step in STEPS:
            jet = _differences(function, domain, points, equation.derivatives, step)
            coefficients = equation.coefficients(points, vector)
            scale = sum(_rms(coefficients[name] * jet[name]) for name in coefficients)
            scale += _rms(equation.source_at(points, vector))
            residual = equation.residual(jax.device_put(jet), points, vector)
            found.setdefault("the equation", []).append(_rms(residual) / max(scale, 1e-300))
            for face in equation.faces:
                axis, name = domain.axes[face.axis], face.derivative
                sides = [
                    sign * _differences(function, domain, at, (name,), step)[name]
                    for sign, at in face.sides(points)
                ]
                miss = _rms(sum(sides) - equation.target_at(face, points, vector))
                scale = _rms(sides[0]) + _rms(jet[""]) / axis.length ** len(name)
                label = f"the condition on u{'_' + name if name else ''}"
                label += f" at {axis.name} = {face.coordinate:g}"
                found.setdefault(label, []).append(miss / max(scale, 1e-300))
    return {label: min(values) for label, values in found.items()}


def _reference_function(problem: Problem, vector: Floats) -> Callable[[Floats], Floats]:
    parameters, domain = problem.equation.space.unpack(vector), problem.equation.domain
    if not isinstance(problem.solution, Stored):
        return lambda points: problem.reference(parameters, points)
    return grid_spline(domain, problem.reference(parameters))


def _differences(
    function: Callable[[Floats], Floats],
    domain: Domain,
    points: Floats,
    names: tuple[str, ...],
    step: float,
) -> dict[str, Floats]:
    """Differentiates the polynomial through a small grid around each point, inside the domain."""
    count, d = points.shape
    h = step * (domain.high - domain.low)
    offsets = np.arange(STENCIL, dtype=float) - STENCIL // 2
    centres = np.clip(points, domain.low - offsets[0] * h, domain.high - offsets[-1] * h)
    nodes = centres[:, None] + tensor_points([offsets] * d) * h
    values = function(nodes.reshape(-1, d)).reshape(count, *[STENCIL] * d)
    distances = ((centres - points) / h)[..., None] + offsets
    taylor = np.linalg.inv(distances[..., None] ** np.arange(STENCIL))
    jet = {}
    for name in names:
        result = values
        for axis, letter in enumerate(domain.letters):
            order = name.count(letter)
            weights = taylor[:, axis, order] * factorial(order) / h[axis] ** order
            result = np.einsum("pi,pi...->p...", weights, result)
        jet[name] = result
    return jet


def _rms(values: object) -> float:
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))
