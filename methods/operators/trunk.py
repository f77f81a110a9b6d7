"""Sine layers over position, with units and first frequencies that are read off the labels."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from pipbench.methods.automatic.estimates import unknown_scales
from pipbench.methods.automatic.window import Units
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.body import Body, BodySettings, Weights
from pipbench.methods.numerics.supervised import in_float32
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats

MOST_LABELS = 32


@dataclass(frozen=True, kw_only=True)
class TrunkSettings:
    widths: tuple[int, ...] = setting(
        (96, 48, 48), 1, 1e5, help="Units in each layer over position"
    )
    reach: float = setting(
        2.0,
        1e-2,
        100,
        help="The first frequencies, as a multiple of the labels' usual one",
        search=3,
    )

    def body(self, equation: Equation, spread: Any = None) -> Body:
        """Only its first weights depend on `spread`."""
        domain, sizes = equation.domain, BodySettings(widths=self.widths, frequency=1.0, gain=1.0)
        limits = tuple(np.ones(len(domain.axes)) if spread is None else spread)
        return Body(domain.letters, tuple(domain.low), tuple(domain.high), limits, sizes)

    def initial(self, equation: Equation, units: Units, key: jax.Array) -> Weights:
        spread = [self.reach * units.slopes[a.name] * a.length / 2 / math.pi for a in equation.axes]
        return in_float32(self.body(equation, spread).initial(key))


def levels_of(task: Task[Any]) -> Floats:
    """Each unknown's mean in the labels. A network that starts there is clear of a pole at zero."""
    levels = np.zeros(len(task.equation.unknowns))
    levels[task.equation.scored_numbers] = task.labels.mean(axis=(0, 1))
    return levels


def units_of(task: Task[Any]) -> Units:
    """The unknowns' sizes, and along each axis the labels' root mean square wavenumber."""
    equation, domain = task.equation, task.equation.domain
    labels: Floats = task.labels[:MOST_LABELS].reshape(
        -1, len(domain.grid), len(equation.scored_names)
    )
    scales = unknown_scales(equation, labels, equation.space.typical)
    fields = np.full((len(labels), *domain.shape, labels.shape[-1]), np.nan)
    fields[:, domain.grid_mask] = labels / scales[equation.scored_numbers]
    slopes = {}
    for number, axis in enumerate(equation.axes):
        rises = np.diff(fields, axis=number + 1) / domain.spacing[number]
        measured = np.sqrt(np.nansum(rises**2) / max(1, np.isfinite(rises).sum()))
        slopes[axis.name] = float(max(measured, 2 / axis.length))
    return Units(scales, slopes)
