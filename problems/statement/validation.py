"""What is refused as soon as an equation is stated."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np

from pipbench.core.errors import InputError, unknown
from pipbench.problems.cpu import on_cpu
from pipbench.problems.statement.faces import Face
from pipbench.problems.statement.pointwise import place_of

if TYPE_CHECKING:
    from pipbench.problems.statement.equation import Equation

MOST_UNKNOWNS = 32


def check_unknowns(
    unknowns: Sequence[str], scored: Sequence[str] | None, inputs: Iterable[str]
) -> tuple[str, ...]:
    """Gives the names of the scored ones."""
    if isinstance(unknowns, str) or isinstance(scored, str):
        raise InputError('`unknowns` and `scored` are lists of names, such as ("u", "v") or ["u"].')
    for name in (*unknowns, *inputs):
        if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
            raise InputError(f"An unknown's or input's name must be an identifier, not {name!r}.")
    names = tuple(unknowns if scored is None else scored)
    if not all(0 < len(set(some)) == len(some) <= MOST_UNKNOWNS for some in (unknowns, names)):
        raise InputError(f"`unknowns` and `scored` each take 1 to {MOST_UNKNOWNS} distinct names.")
    for name in names:
        if name not in unknowns:
            raise unknown("scored unknown", name, unknowns)
    return names


def check_faces(equation: "Equation") -> None:
    terms, domain = equation.terms, equation.domain
    if not (terms.linear_reads and (equation.faces or not equation.orders.any())):
        raise InputError("An equation needs a linear part that reads u, and conditions.")
    read = {number for number, _ in terms.linear_reads | terms.nonlinear_reads}
    for number, name in enumerate(equation.unknowns):
        if number not in read:
            raise InputError(f"The unknown {name!r} appears in no equation.")
    for face in equation.faces:
        if (domain.region or face.axis is None) and not len(face.sites(domain, domain.grid).points):
            raise InputError(f"No point of the domain lies where {face.label} holds.")
        if face.term is not None:
            _check_linear(equation, face)


def _check_linear(equation: "Equation", face: Face) -> None:
    terms, vector, random = equation.terms, equation.space.sample(1, 0)[0], np.random.RandomState(0)
    if not terms.face_reads(face):
        raise InputError(f"The term of {face.label}{place_of(face.term)} does not read u.")
    sites = face.sites(equation.domain, equation.domain.grid)

    def both_ways() -> tuple[jax.Array, jax.Array]:
        coefficients = terms.face_coefficients(face, sites, vector)
        jet = {n: jax.numpy.asarray(random.randn(*c.shape)) for n, c in coefficients.items()}
        expected = sum((coefficients[name] * jet[name]).sum(axis=0) for name in jet)
        return terms.condition(face, jet, sites, vector), jax.numpy.asarray(expected)

    with on_cpu():
        actual, expected = map(np.asarray, jax.jit(both_ways)())
    if not np.allclose(actual, expected, 1e-9, 1e-12 * np.nanmax(np.abs(expected))):
        raise InputError(
            f"The term of {face.label}{place_of(face.term)} is not linear in u. "
            "A part that does not depend on u belongs in the target."
        )
