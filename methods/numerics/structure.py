"""Special structure that an equation may have, read from its statement."""

import jax
import numpy as np

from pipbench.problems.schemes.recognition import probes
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats


def is_plain(equation: Equation) -> bool:
    """One unknown on a box, each of whose conditions is one derivative along an axis at its end."""
    is_simple = all(
        face.derivative is not None and face.axis is not None for face in equation.faces
    )
    return is_simple and not (equation.is_system or equation.region)


def coefficients_at(equation: Equation, points: Floats) -> dict[str, Floats]:
    """For an operator that no parameter changes."""
    with jax.enable_x64(True):
        return dict(jax.device_get(jax.jit(equation.coefficients)(points, equation.space.high)))


def constant_coefficients(equation: Equation) -> dict[str, Floats] | None:
    """Each coefficient's value in each probe, or None if one varies with position."""
    with jax.enable_x64(True):
        every = jax.jit(jax.vmap(equation.coefficients, (None, 0)))
        values = jax.device_get(every(equation.domain.grid, probes(equation)))
    if any((table != table[:, :1]).any() for table in values.values()):
        return None
    return {name: table[:, 0] for name, table in values.items()}


def is_evolution(equation: Equation) -> bool:
    """Whether it is u_t + (constant coefficients in x) + nonlinear(u, u_x...) = h, from a state."""
    if not is_plain(equation) or len(equation.axes) != 2 or equation.axes[1].name != "t":
        return False
    initial = [(f.coordinate, f.derivative, f.opposite) for f in equation.faces if f.axis == 1]
    return (
        initial == [(equation.axes[1].low, "", None)]
        and [name for name in equation.derivatives if "t" in name] == ["t"]
        and "t" not in equation.nonlinear_derivatives
        and bool(np.all((constant_coefficients(equation) or {}).get("t") == 1))
    )


def is_periodic(equation: Equation) -> bool:
    return {face.opposite is not None for face in equation.faces if face.axis == 0} == {True}
