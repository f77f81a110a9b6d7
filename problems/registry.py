"""The problems by name. Listing them imports no numerical library."""

from typing import TYPE_CHECKING

from pipbench.core.errors import InputError
from pipbench.core.loading import Entry, Registry

if TYPE_CHECKING:
    from pipbench.problems.data.problem import Problem

COLLECTIONS = {
    "papers": {
        "poisson": "Poisson's equation in one dimension",
        "helmholtz": "The Helmholtz equation on a square",
        "burgers-sine": "Burgers' equation from a sine wave, over viscosities",
        "burgers-family": "Forced periodic Burgers' equation, over random sources",
        "ode1": "A forced, damped oscillator with a cosine nonlinearity",
        "ode2": "A critically damped oscillator with an inverse-square nonlinearity",
        "reaction-diffusion": "Diffusion with a saturating reaction",
    },
    "frontier": {
        "allen-cahn": "Phase separation, with thin fronts",
        "schroedinger": "A focusing pulse, as a system of two",
        "darcy": "Flow through a random medium, with 63 parameters",
        "cavity": "Steady Navier-Stokes flow, up to a Reynolds number of 1,000",
        "plate": "A radiating plate with a hole and a Robin condition",
        "vorticity": "Unsteady Navier-Stokes flow on a torus, with 48 parameters",
    },
}
"""Each has its own overall ranks, so that a new problem moves nobody on another."""

PROBLEMS = Registry(
    "problem",
    {
        name: Entry(f"pipbench.problems.catalog.{name.replace('-', '_')}:PROBLEM", summary)
        for summaries in COLLECTIONS.values()
        for name, summary in summaries.items()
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
