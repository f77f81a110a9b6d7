"""The problems by name. Listing them imports no numerical library."""

from typing import TYPE_CHECKING

from pipbench.core.errors import InputError
from pipbench.core.loading import Entry, Registry

if TYPE_CHECKING:
    from pipbench.problems.data.problem import Problem

_SUMMARIES = {
    "poisson": "Poisson's equation in one dimension",
    "helmholtz": "The Helmholtz equation on a square",
    "burgers-sine": "Burgers' equation from a sine wave, over viscosities",
    "burgers-family": "Forced periodic Burgers' equation, over random sources",
    "ode1": "A forced, damped oscillator with a cosine nonlinearity",
    "ode2": "A critically damped oscillator with an inverse-square nonlinearity",
    "reaction-diffusion": "Diffusion with a saturating reaction",
}

PROBLEMS = Registry(
    "problem",
    {
        name: Entry(f"pipbench.problems.catalog.{name.replace('-', '_')}:PROBLEM", summary)
        for name, summary in _SUMMARIES.items()
    },
)


def get_problem(problem: "str | Problem") -> "Problem":
    """A problem by its registered name, `path/to/file.py:Name` or `module:Name`."""
    found = PROBLEMS.load(problem)[1] if isinstance(problem, str) else problem

    from pipbench.problems.data.problem import Problem

    if not isinstance(found, Problem):
        raise InputError(f"{problem} is a {type(found).__name__}, not a pipbench Problem.")
    PROBLEMS.refuse_impostor(found.name, found)
    return found
