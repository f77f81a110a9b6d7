"""Each equation and condition as named terms that should sum to zero on the reference."""

from typing import Annotated, Any, NamedTuple

import jax
import numpy as np

from pipbench.problems.cpu import on_cpu
from pipbench.problems.references.differences import Differences
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Face, with_derivative
from pipbench.problems.statement.symbols import Floats
from pipbench.problems.statement.terms import derivatives_in

Values = Annotated[Floats, "points"]


class Balance(NamedTuple):
    terms: dict[str, Values]
    floor: float
    """What the terms would amount to if u varied once across the domain. They may all be zero."""

    @property
    def residual(self) -> Values:
        return np.asarray(np.sum(list(self.terms.values()), axis=0))


def balances(
    equation: Equation, vector: Floats, points: Floats, differences: Differences
) -> dict[str, Balance | None]:
    """None for one that involves an unscored unknown, of which the reference says nothing."""
    terms, jet = equation.terms, _jet(equation, differences, points, equation.derivatives)
    anywhere = {
        name: np.random.RandomState(0).uniform(0.3, 0.9, v.shape) for name, v in jet.items()
    }
    with on_cpu():
        linear, nonlinear, source, partials = jax.device_get(
            (
                terms.coefficients(points, vector),
                terms.nonlinear(jax.device_put(jet), points, vector),
                terms.source(points, vector),
                terms.partials(jax.device_put(anywhere), points, vector),
            )
        )
    found = {}
    for row in range(terms.count):
        label = f"equation {row + 1}" if equation.is_system else "the equation"
        coefficients = {name: table[row] for name, table in linear.items()}
        others = {"the nonlinear part": nonlinear[row], "the source": -source[row]}
        is_known = _is_known(equation, {name: table[row] for name, table in partials.items()})
        found[label] = _balance(equation, coefficients, jet, others, jet[""]) if is_known else None
    for face in equation.faces:
        label = face.label
        while label in found:
            label += ", and the next one there"
        found[label] = _on_face(equation, face, vector, points, differences, jet[""])
    return found


def _on_face(
    equation: Equation,
    face: Face,
    vector: Floats,
    points: Floats,
    differences: Differences,
    inside: Floats,
) -> Balance | None:
    terms, sites = equation.terms, face.sites(equation.domain, points)
    if not len(sites.points):
        sites = face.sites(equation.domain, equation.domain.grid)
    with on_cpu():
        coefficients = jax.device_get(terms.face_coefficients(face, sites, vector))
        others = {"its target": -np.asarray(terms.target(face, sites.points, vector))}
    if not _is_known(equation, coefficients):
        return None
    names = derivatives_in(terms.face_reads(face))
    here, *opposite = (_jet(equation, differences, at, names) for _, at in face.sides(sites.points))
    for jet in opposite:
        others["the other end"] = -jet[str(face.derivative)][face.unknown]
    return _balance(equation, coefficients, here, others, inside)


def _jet(
    equation: Equation, differences: Differences, points: Floats, names: tuple[str, ...]
) -> dict[str, Annotated[Floats, "unknowns points"]]:
    jet = {name: np.zeros((len(equation.unknowns), len(points))) for name in names}
    for name, values in differences.jet(points, names).items():
        jet[name][equation.scored_numbers] = values
    return jet


def _is_known(equation: Equation, coefficients: dict[str, Any]) -> bool:
    return not any(np.delete(c, equation.scored_numbers, 0).any() for c in coefficients.values())


def _balance(
    equation: Equation,
    coefficients: dict[str, Annotated[Floats, "unknowns points"]],
    jet: dict[str, Annotated[Floats, "unknowns points"]],
    others: dict[str, Values],
    inside: Annotated[Floats, "unknowns points"],
) -> Balance:
    terms, floor = {}, 0.0
    for name, table in coefficients.items():
        for number in np.flatnonzero(table.any(axis=1)).tolist():
            terms[with_derivative(equation.unknowns[number], name)] = (
                table[number] * jet[name][number]
            )
            values = np.ma.masked_invalid(inside[number])
            variation = float(np.ma.filled(values.std() + 1e-3 * np.abs(values).mean(), 0.0))
            floor += np.median(np.abs(table[number])) * variation / equation.domain.reach(name)
    kept = {name: values for name, values in others.items() if values.any() or not terms}
    return Balance(terms | kept, float(floor))
