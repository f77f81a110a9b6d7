"""The yardstick: for each kind of equation, the spectral solver that one would reach for.

It learns nothing and never reads the reference. `resolution` is its accuracy dial.
"""

import math
from dataclasses import dataclass

from pipbench.methods.classical.fourier import FourierSolver, is_periodic_burgers
from pipbench.methods.classical.polynomial import PolynomialSolver
from pipbench.methods.classical.separable import SeparableSolver, is_separable
from pipbench.methods.contract.method import Saveable, Task, tuned_defaults
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics.body import per_axis
from pipbench.problems.statement.equation import Equation

AUTOMATIC = {1: 64, 2: 28, 3: 11}
AUTOMATIC_FOURIER = (512, 512)


@dataclass(frozen=True, kw_only=True)
class ClassicalSettings:
    resolution: tuple[int, ...] = setting(
        (0,), 0, 1e6, help="Nodes, or time steps; one count, or one per axis; 0 picks by kind"
    )
    tolerance: float = setting(1e-11, 1e-15, 1e-1, help="Where a nonlinear iteration stops")

    def counts(self, equation: Equation) -> list[int]:
        given = per_axis("resolution", self.resolution, equation)
        fourier = is_periodic_burgers(equation)
        automatic = AUTOMATIC_FOURIER if fourier else [AUTOMATIC[len(given)]] * len(given)
        return [
            max(count, 6) if count else usual for count, usual in zip(given, automatic, strict=True)
        ]


class Classical(Saveable):
    Settings = ClassicalSettings
    tuned = tuned_defaults("classical")
    uses_labels = False
    deterministic = True

    def learn(self, task: Task[ClassicalSettings]) -> Learned:
        return {}

    def build(self, equation: Equation, settings: ClassicalSettings, learned: Learned) -> Solver:
        counts, tolerance = settings.counts(equation), settings.tolerance
        if is_periodic_burgers(equation):
            return FourierSolver(equation, *counts)
        if not is_separable(equation):
            return PolynomialSolver(equation, counts, tolerance)
        quick = SeparableSolver(equation, counts, tolerance)
        if equation.nonlinear is None or math.prod(counts) > 2000:
            return quick
        return Retrying(quick, PolynomialSolver(equation, counts, tolerance), "solved by Newton")

    def objection(self, equation: Equation) -> str | None:
        return None if len(equation.axes) in AUTOMATIC else "It has no solver for over three axes."

    def memory(self, equation: Equation, settings: ClassicalSettings, k: int) -> float:
        counts = settings.counts(equation)
        if is_periodic_burgers(equation):
            return 64.0 * math.prod(counts) + 32.0 * 4096 * sum(counts)
        if is_separable(equation):
            return 64.0 * max(math.prod(counts) * counts[-1], counts[0] ** 2)
        return 256.0 * math.prod(counts) ** 2
