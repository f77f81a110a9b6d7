"""A first layout and the unknowns' units, read off the labels and the statement."""

import math
from typing import Annotated

import jax
import numpy as np

from pipbench.methods.automatic.layout import Layout
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats
from pipbench.problems.statement.uniqueness import marching_axis

Labels = Annotated[Floats, "labels points scored"]
MISS = 1e-6
LEAST_REACH, REACH_IN_A_REGION, MOST_REACH = 2.0, 8.0, 400.0
WINDOW_REACH = {1: 8.0, 2: 2.0, 3: 1.0}
MOST_LINES = 512


def first_layout(equation: Equation, labels: Labels) -> Layout:
    reach = [_reach(equation, labels, number) for number in range(len(equation.axes))]
    if marching_axis(equation) is None:
        return Layout(tuple(reach), 1)
    own = WINDOW_REACH.get(len(reach), 1.0)
    least = 1 if equation.nonlinear is None else 4
    return Layout((*reach[:-1], own), max(least, math.ceil(reach[-1] / own)))


def _reach(equation: Equation, labels: Labels, number: int) -> float:
    """The least band of frequencies that fits the labels at the nodes of an axis."""
    domain, size = equation.domain, equation.axes[number].size
    if domain.region and number < 2:
        return REACH_IN_A_REGION
    fields = np.zeros((len(labels), *domain.shape, labels.shape[-1]))
    fields[:, domain.grid_mask] = labels / (_sizes(labels)[:, None] + 1e-300)
    lines = np.moveaxis(fields, number + 1, 0).reshape(size, -1)
    # Those that vary most may all be of one smooth kind, such as a wall's values.
    order = np.argsort(-np.abs(np.diff(lines, axis=0)).sum(axis=0))
    samples = order[:MOST_LINES], order[:: math.ceil(len(order) / MOST_LINES)]
    return max(_band(lines[:, sample]) for sample in samples)


def _band(lines: Annotated[Floats, "nodes lines"]) -> float:
    size = len(lines)
    x, reach = np.linspace(-1, 1, size), LEAST_REACH
    while reach < min(MOST_REACH, size):
        angles = np.outer(x, np.linspace(0, reach, math.ceil(reach) + 8))
        waves = np.hstack([np.cos(angles), np.sin(angles)])
        directions, strengths, _ = np.linalg.svd(waves, full_matrices=False)
        span = directions[:, strengths > 1e-8 * strengths[0]]
        if np.linalg.norm(lines - span @ (span.T @ lines)) <= MISS * np.linalg.norm(lines):
            break
        reach *= 1.25
    return reach


def _sizes(labels: Labels) -> Annotated[Floats, "labels scored"]:
    return np.asarray(np.sqrt(np.mean(labels**2, axis=1)))


def unknown_scales(
    equation: Equation, labels: Labels, vector: Floats
) -> Annotated[Floats, "unknowns"]:
    """The labels' for a scored unknown. Another's is what balances the equations that it is in."""
    sizes, scales = _sizes(labels).mean(axis=0), np.zeros(len(equation.unknowns))
    scales[equation.scored_numbers] = np.where(sizes > 0, sizes, sizes.max())
    if scales.all():
        return scales
    points = equation.domain.grid[:: len(equation.domain.grid) // 200 + 1]
    # A solution varies by about its own size over a fifth of an axis.
    gains = {name: 5.0 ** len(name) / equation.domain.reach(name) for name in equation.derivatives}
    partials = jax.jit(equation.terms.partials)
    for _ in equation.unknowns:
        jet = {name: np.outer(gain * scales, np.ones(len(points))) for name, gain in gains.items()}
        found = jax.device_get(partials(jet, points, vector))
        each = [gains[name] * np.nanmedian(np.abs(found[name]), -1) for name in found]
        terms: Floats = np.nan_to_num(np.sum(each, axis=0))
        known = terms @ scales
        for number in np.flatnonzero(scales == 0):
            if (balanced := (terms[:, number] > 0) & (known > 0)).any():
                scales[number] = np.median(known[balanced] / terms[balanced, number])
    return np.where(scales > 0, scales, sizes.max())
