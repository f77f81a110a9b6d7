"""Recognises u_t + u u_x - nu u_xx = h, for which there are several special solvers."""

from functools import lru_cache
from typing import Any

import numpy as np

from pipbench.methods.numerics.structure import is_evolution, is_periodic
from pipbench.problems.schemes.recognition import (
    always_equal,
    diffusivity,
    has_form,
    initial_values,
)
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector


@lru_cache(maxsize=16)
def is_periodic_burgers(equation: Equation) -> bool:
    """Periodic, or with zero end values that an odd start and no source make periodic."""
    x = equation.domain.letters[0]
    terms = (set(equation.linear_derivatives), set(equation.nonlinear_derivatives))
    if terms != ({"t", x + x}, {"", x}) or not is_evolution(equation):
        return False

    def form(jet: Jet, points: Points, vector: Vector) -> Any:
        return jet["t"] + jet[""] * jet[x] - diffusivity(equation, vector) * jet[x + x]

    sides = [face for face in equation.faces if face.axis == 0]
    walls = len(sides) == 2 and all(f.target == 0 and not f.derivative for f in sides)
    is_mirrored = walls and equation.source == 0 and has_odd_start(equation)
    return (is_periodic(equation) or is_mirrored) and has_form(equation, form)


def has_odd_start(equation: Equation) -> bool:
    space = equation.axes[0]
    x = np.random.RandomState(0).uniform(space.low, space.high, 64)

    def both_ways(vector: Vector) -> tuple[Any, Any]:
        mirrored = initial_values(equation, 0, [space.low + space.high - x], vector)
        return initial_values(equation, 0, [x], vector), -mirrored

    return always_equal(equation, both_ways)
