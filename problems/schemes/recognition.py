"""Tests whether a statement has the form that a scheme solves, however it was written."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.cpu import on_cpu
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Face
from pipbench.problems.statement.symbols import Floats, Jet, Points, Vector

POINTS = 1024

Form = Callable[[Jet, Points, Vector], Iterable[Any]]
"""Each equation's left-hand side, as a scheme would have it."""


def probes(equation: Equation) -> Floats:
    """Instances on which to test a structure: both corners of the ranges, and draws between."""
    return np.vstack([equation.space.low, equation.space.high, equation.space.sample(16, 0)])


def over_probes(equation: Equation, function: Callable[[Vector], Any]) -> Any:
    with on_cpu():
        return jax.device_get(jax.jit(jax.vmap(function))(probes(equation)))


def scattered(equation: Equation) -> Floats:
    domain = equation.domain
    drawn = np.random.RandomState(0).uniform(domain.low, domain.high, (POINTS, len(domain.axes)))
    return np.vstack(
        [drawn[domain.contains(drawn)], domain.grid[:: len(domain.grid) // POINTS + 1]]
    )


def always_equal(equation: Equation, sides: Callable[[Vector], tuple[Any, Any]]) -> bool:
    """To rounding error, on every probe."""
    one, other = over_probes(equation, sides)
    return bool(np.abs(one - other).max() <= 1e-11 * np.abs(one).max())


def has_form(equation: Equation, form: Form) -> bool:
    """At arbitrary values of the unknowns, small and large, and of all their derivatives."""
    points, random, terms = scattered(equation), np.random.RandomState(1), equation.terms
    sizes = np.geomspace(1e-2, 10, len(points))
    jet = {name: sizes * random.randn(terms.count, len(points)) for name in equation.derivatives}

    def sides(vector: Vector) -> tuple[Any, Any]:
        own = {name: jnp.asarray(values) for name, values in jet.items()}
        left = terms.linear(own, points, vector) + terms.nonlinear(own, points, vector)
        return left, jnp.stack(list(form(own, points, vector)))

    return always_equal(equation, sides)


def left_side(equation: Equation, vector: Vector, entries: dict[tuple[int, str], float]) -> Any:
    """At one point, with these (unknown, derivative) set and the rest zero: (equations,)."""
    terms, point = equation.terms, equation.domain.grid[:1]
    jet = {
        name: jnp.array([[entries.get((number, name), 0.0)] for number in range(terms.count)])
        for name in equation.derivatives
    }
    return (terms.linear(jet, point, vector) + terms.nonlinear(jet, point, vector))[:, 0]


def diffusivity(equation: Equation, vector: Vector) -> Any:
    """Less what multiplies the first unknown's second derivative, in the first equation."""
    found = equation.terms.coefficients(equation.domain.grid[:1], vector)
    return -found.get(equation.axes[0].name * 2, jnp.zeros((1, 1, 1)))[0, 0, 0]


def pins_only(equation: Equation, unknown: int) -> bool:
    """Whether all that holds away from the box's ends is one value of that unknown."""
    pins = [(face.unknown, face.derivative) for face in equation.faces if face.axis is None]
    return pins in ([], [(unknown, "")])


def has_no_source(equation: Equation) -> bool:
    points = scattered(equation)
    return not over_probes(equation, lambda vector: equation.terms.source(points, vector)).any()


def is_zero(equation: Equation, face: Face) -> bool:
    if not callable(face.target):
        return face.target == 0
    points = scattered(equation)
    return not over_probes(equation, lambda v: equation.terms.target(face, points, v)).any()


def initial_faces(equation: Equation) -> dict[int, Face] | None:
    """By unknown, if the box is periodic in space and its only conditions in t are first values."""
    last = len(equation.axes) - 1
    if equation.region or equation.axes[last].name != "t":
        return None
    ends = [face for face in equation.faces if face.axis is not None and face.axis < last]
    if {face.axis for face in ends} != set(range(last)) or any(f.opposite is None for f in ends):
        return None
    own = [face for face in equation.faces if last in face.pins]
    start = {last: equation.domain.low[last]}
    if any(f.pins != start or f.derivative != "" or f.opposite is not None for f in own):
        return None
    return {face.unknown: face for face in own}


def initial_values(
    equation: Equation, unknown: int, nodes: list[Floats], vector: Vector
) -> Annotated[jax.Array, "*nodes"]:
    last = len(nodes)
    face = next(f for f in equation.faces if f.axis == last and f.unknown == unknown)
    return equation.terms.target_over(face, [*nodes, equation.domain.low[last:]], vector)[..., 0]


def wall_values(equation: Equation) -> dict[tuple[int, int, float], Face] | None:
    """By unknown, axis and outward direction, if a box's ends have no other kind of condition."""
    ends = [face for face in equation.faces if face.axis is not None]
    if equation.region or any(face.derivative != "" or face.opposite is not None for face in ends):
        return None
    return {(face.unknown, int(face.axis or 0), face.outward): face for face in ends}
