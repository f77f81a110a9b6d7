"""The schemes that are tailored to one kind of equation, as kernels and as a solver."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import SolveError
from pipbench.methods.classical.adaptive import AT_THE_LIMIT, AdaptiveSolver
from pipbench.methods.classical.cole_hopf import ColeHopfScheme
from pipbench.methods.classical.forced_cole_hopf import ForcedColeHopfScheme
from pipbench.methods.contract.kernel import Computed, Kernel, Scored, Status, first_failure
from pipbench.methods.contract.retry import retried
from pipbench.methods.contract.solver import Solved, Solver
from pipbench.methods.numerics import chebyshev
from pipbench.problems.cpu import on_cpu
from pipbench.problems.schemes.annulus import AnnulusScheme
from pipbench.problems.schemes.cavity import CavityScheme
from pipbench.problems.schemes.diffusion import DiffusionScheme
from pipbench.problems.schemes.dispersion import DispersionScheme
from pipbench.problems.schemes.reaction import ReactionScheme
from pipbench.problems.schemes.refinement import Refinement
from pipbench.problems.schemes.scheme import Scheme
from pipbench.problems.schemes.vorticity import VorticityScheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Points, Vector

SCHEMES: tuple[type[Scheme], ...] = (
    ColeHopfScheme,
    ForcedColeHopfScheme,
    ReactionScheme,
    DispersionScheme,
    DiffusionScheme,
    AnnulusScheme,
    CavityScheme,
    VorticityScheme,
)


@lru_cache(maxsize=16)
def scheme_for(equation: Equation) -> type[Scheme] | None:
    return next((kind for kind in SCHEMES if kind.fits(equation)), None)


class SchemeKernel(Kernel[Any]):
    uses_one_core = True

    def __init__(self, scheme: Scheme) -> None:
        self.equation, self.scheme = scheme.equation, scheme

    @property
    def bytes_per_instance(self) -> float:
        return self.scheme.bytes_per_instance

    @property
    def advice(self) -> Mapping[Status, str]:
        return chebyshev.ADVICE

    def init(self) -> Any:
        return self.scheme.init()

    def compute(self, state: Any, vector: Vector) -> Computed:
        solution, tail, settled = self.scheme.compute(state, vector)
        is_resolved = tail <= chebyshev.LARGEST_TAIL
        status = first_failure((settled, Status.UNSETTLED), (is_resolved, Status.UNRESOLVED))
        return Computed(solution, status, jnp.asarray(tail, float))

    def on_grid(self, state: Any, solution: Any) -> Scored:
        return self.scheme.on_grid(solution).ravel()

    def at(self, state: Any, solution: Any, points: Points) -> Scored:
        return jnp.ravel(self.scheme.at(solution, points))


class RefinedSolver(Solver):
    """A scheme at rising resolutions until two agree. If none do, the adaptive solver tries."""

    remark = "solved at rising resolutions"
    fault = None
    work = 0.0

    def __init__(self, kind: type[Scheme], equation: Equation, largest_error: float) -> None:
        self.equation, self.largest_error = equation, largest_error
        self.refinement = Refinement(kind, equation, kind.LADDER, AT_THE_LIMIT * largest_error)

    @cached_property
    def adaptive(self) -> AdaptiveSolver:
        solver = AdaptiveSolver(self.equation, self.largest_error)
        solver.setup()
        return solver

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        count = len(self.equation.domain.grid if points is None else points)
        values, failures = np.full((len(vectors), count, *self.equation.value_shape), np.nan), {}
        for row, vector in enumerate(vectors):
            try:
                with on_cpu():
                    values[row] = self.refinement.values(vector, points)
            except SolveError as error:
                failures[row] = str(error)
        return retried(
            Solved(values, failures),
            lambda row: self.adaptive.solve(vectors[[row]], points),
            AdaptiveSolver.remark,
        )


Referee = RefinedSolver | AdaptiveSolver


def referee_for(equation: Equation, largest_error: float) -> Referee:
    """A solver that estimates its own error, and so is right or fails."""
    if kind := scheme_for(equation):
        return RefinedSolver(kind, equation, largest_error)
    return AdaptiveSolver(equation, largest_error)
