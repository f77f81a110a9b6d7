"""Special structure that an equation may have, read from its statement."""

import jax
import numpy as np

from pipbench.problems.equation import Equation
from pipbench.problems.symbols import Floats


def coefficients_at(equation: Equation, points: Floats) -> dict[str, Floats]:
    with jax.enable_x64(True):
        return dict(jax.device_get(jax.jit(equation.coefficients)(points, equation.space.high)))


def constant_coefficients(equation: Equation) -> dict[str, float] | None:
    values = coefficients_at(equation, equation.domain.grid)
    if any(np.ptp(column) for column in values.values()):
        return None
    return {name: float(column[0]) for name, column in values.items()}


def is_evolution(equation: Equation) -> bool:
    """Whether it is u_t + (constant coefficients in x) + nonlinear(u, u_x...) = h, from a state."""
    if len(equation.axes) != 2 or equation.axes[1].name != "t":
        return False
    initial = [(f.coordinate, f.derivative, f.opposite) for f in equation.faces if f.axis == 1]
    return (
        initial == [(equation.axes[1].low, "", None)]
        and [name for name in equation.derivatives if "t" in name] == ["t"]
        and "t" not in equation.nonlinear_derivatives
        and (constant_coefficients(equation) or {}).get("t") == 1
    )


def is_periodic(equation: Equation) -> bool:
    return {face.opposite is not None for face in equation.faces if face.axis == 0} == {True}
