"""The functions of position that tell one instance from another: what an operator network reads."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree

from pipbench.problems.cpu import on_cpu
from pipbench.problems.geometry.domain import Domain
from pipbench.problems.statement.faces import Face
from pipbench.problems.statement.symbols import Floats, Points, Vector

if TYPE_CHECKING:
    from pipbench.problems.statement.equation import Equation

InputFunction: TypeAlias = Callable[[Points, Vector], Annotated[jax.Array, "points"]]

PROBES, MOST_PROBED_POINTS = 8, 20_000


def input_functions(equation: "Equation") -> dict[str, InputFunction]:
    """Those that the problem declares, then each source and target that varies between instances.

    A problem that declares none also gets each coefficient that varies in space as well. A
    function that repeats an earlier one is left out.
    """
    known = equation.terms.known
    declared = {n: partial(known, f, f"The input {n}") for n, f in equation.inputs.items()}
    coefficients = {} if declared else dict(_coefficients(equation))
    candidates = dict(_sources(equation)) | dict(_targets(equation)) | coefficients | declared
    values = _probed(equation, candidates)
    kept: dict[str, InputFunction] = dict(declared)
    for name, function in candidates.items():
        own = values[name]
        is_new = not any(_are_same(own, values[earlier]) for earlier in kept)
        is_a_number = name in coefficients and _are_same(own, own[:, :1])
        if is_new and not is_a_number and not _are_same(own, own[:1]):
            kept[name] = function
    return {name: _finite(function) for name, function in kept.items()}


def _probed(equation: "Equation", functions: dict[str, InputFunction]) -> dict[str, Floats]:
    grid = equation.domain.grid
    points = grid[np.random.RandomState(0).permutation(len(grid))[:MOST_PROBED_POINTS]]

    def one(vector: Vector) -> dict[str, jax.Array]:
        return {name: _finite(function)(points, vector) for name, function in functions.items()}

    vectors = equation.space.sample(PROBES, 0)
    with on_cpu():  # Compiled ahead, since the first caller may be inside a trace.
        return dict(jax.device_get(jax.jit(jax.vmap(one)).lower(vectors).compile()(vectors)))


def _are_same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= 1e-12 * np.abs(first).max())


def _finite(function: InputFunction) -> InputFunction:
    """Zero where it is singular, as 1/r is on an axis."""
    return lambda points, vector: jnp.nan_to_num(function(points, vector), posinf=0, neginf=0)


def _sources(equation: "Equation") -> Iterator[tuple[str, InputFunction]]:
    def source(number: int, points: Points, vector: Vector) -> jax.Array:
        return equation.terms.source(points, vector)[number]

    for number in range(len(equation.unknowns)):
        yield f"source_{number}" if equation.is_system else "source", partial(source, number)


def _coefficients(equation: "Equation") -> Iterator[tuple[str, InputFunction]]:
    def coefficient(name: str, place: tuple[int, ...], points: Points, vector: Vector) -> jax.Array:
        return equation.terms.coefficients(points, vector)[name][place]

    count = len(equation.unknowns)
    for name in equation.linear_derivatives if equation.operator_parameters else ():
        for row, column in np.ndindex(count, count):
            which = f"_{row}_{equation.unknowns[column]}" if equation.is_system else ""
            yield f"coefficient{which}_{name or 'value'}", partial(coefficient, name, (row, column))


def _targets(equation: "Equation") -> Iterator[tuple[str, InputFunction]]:
    names: list[str] = []
    for face in equation.faces:
        names.append(name := _name_of(equation, face))
        if callable(face.target):
            repeats = names.count(name)
            yield name + (f"_{repeats}" if repeats > 1 else ""), partial(_target, equation, face)


def _name_of(equation: "Equation", face: Face) -> str:
    place = face.boundary or "pin"
    if face.axis is not None:
        place = f"{equation.domain.letters[face.axis]}_{'low' if face.outward < 0 else 'high'}"
    unknown = equation.unknowns[face.unknown] if equation.is_system and not face.term else ""
    parts = ["initial" if place == "t_low" else place, unknown, face.derivative]
    return re.sub(r"\W", "_", "_".join(part for part in parts if part))


def _target(equation: "Equation", face: Face, points: Points, vector: Vector) -> jax.Array:
    """Each point takes the value across from it on the face, or at the nearest of a boundary's."""
    if face.boundary:
        points = jnp.hstack([_nearest_on(equation.domain, face.boundary, points), points[:, 2:]])
    return equation.terms.target(face, points, vector)


def _nearest_on(domain: Domain, boundary: str, points: Points) -> Annotated[jax.Array, "points 2"]:
    assert domain.region
    outline = domain.region.outline(boundary, float(domain.spacing[:2].min()) / 2).points
    tree, plane = KDTree(outline), points[:, :2]

    def numbers(plane: Floats) -> Any:
        return tree.query(plane)[1].astype("int32")

    if isinstance(plane, np.ndarray):
        return jnp.asarray(outline[numbers(plane)])
    shape = jax.ShapeDtypeStruct((len(plane),), "int32")
    found = jax.pure_callback(
        numbers, shape, jax.lax.stop_gradient(plane), vmap_method="sequential"
    )
    return jnp.asarray(outline)[found]
