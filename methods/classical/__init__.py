"""The yardstick: for each kind of equation, the spectral solver that one would reach for.

It learns nothing and never reads the reference. It is unsuitable for shocks, for corners at which
the solution is singular, and beyond three axes besides time.
"""

import math
from dataclasses import dataclass

from pipbench.core.errors import InputError
from pipbench.methods.classical.adaptive import AdaptiveSolver
from pipbench.methods.classical.fourier import FourierKernel, is_periodic_burgers
from pipbench.methods.classical.polynomial import PolynomialKernel
from pipbench.methods.classical.separable import SeparableKernel, is_separable
from pipbench.methods.classical.vouching import Quick, Vouched
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task, tuned_defaults
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics.body import per_axis
from pipbench.problems.statement.equation import Equation

USUAL = {1: 64, 2: 28, 3: 11}
USUAL_FOURIER = (512, 512)
LADDERS = {1: (32, 96), 2: (24, 56)}
TRUSTED_SHARE = 3e-3
"""Of `largest_error`. A resolution is picked only if it comes this close to the adaptive solver."""
LARGEST_ERROR_ON_A_DIAL = 0.1


@dataclass(frozen=True, kw_only=True)
class ClassicalSettings:
    resolution: tuple[int, ...] = setting(
        (0,), 0, 1e6, help="Nodes, or time steps; one count, or one per axis; 0 picks its own"
    )
    tolerance: float = setting(1e-11, 1e-15, 1e-1, help="Where a nonlinear iteration stops")
    largest_error: float = setting(
        1e-4,
        0,
        1,
        help="The bound on an accepted answer's error; with a resolution, 0.1 or more, or 0",
    )

    def counts(self, equation: Equation) -> list[int]:
        given = per_axis("resolution", self.resolution, equation)
        fourier = is_periodic_burgers(equation)
        usual = USUAL_FOURIER if fourier else [USUAL.get(len(given), 6)] * len(given)
        return [
            max(count, 6) if count else other for count, other in zip(given, usual, strict=True)
        ]


class Classical(Saveable):
    Settings = ClassicalSettings
    tuned = tuned_defaults("classical")
    handles = EVERY_KIND
    uses_labels = False
    deterministic = True

    def learn(self, task: Task[ClassicalSettings]) -> Learned:
        return {}

    def build(self, equation: Equation, settings: ClassicalSettings, learned: Learned) -> Solver:
        largest = settings.largest_error
        if not any(settings.resolution):
            ladder = [_at(equation, counts, settings.tolerance) for counts in _ladder(equation)]
            referee = AdaptiveSolver(equation, largest)
            return Vouched(ladder, referee, largest, trusted_error=TRUSTED_SHARE * largest)
        dialled = _at(equation, settings.counts(equation), settings.tolerance)
        if not largest:
            return dialled
        largest = max(largest, LARGEST_ERROR_ON_A_DIAL)
        referee, advice = (
            AdaptiveSolver(equation, largest / 10),
            "raise `resolution`, or set it to 0",
        )
        return Vouched([dialled], referee, largest, fallback=dialled, advice=advice)

    def objection(self, equation: Equation) -> str | None:
        if len(equation.domain.letters.removesuffix("t")) > 3:
            return "It has no solver for over three axes besides time."
        return None

    def memory(self, equation: Equation, settings: ClassicalSettings, k: int) -> float:
        counts = settings.counts(equation)
        if not any(settings.resolution):
            if settings.largest_error < 1e-12:
                raise InputError("With no 'resolution', 'largest_error' must be at least 1e-12.")
            return 1e9
        if is_periodic_burgers(equation):
            return 64.0 * math.prod(counts) + 32.0 * 4096 * sum(counts)
        if is_separable(equation):
            return 64.0 * max(math.prod(counts) * counts[-1], counts[0] ** 2)
        return 256.0 * (len(equation.unknowns) * math.prod(counts)) ** 2


def _ladder(equation: Equation) -> list[list[int]]:
    """The resolutions at which a compiled solver would be much quicker than the adaptive one."""
    if is_periodic_burgers(equation):
        return [[128, 128], list(USUAL_FOURIER)]
    axes = len(equation.axes)
    if axes == 1 or is_separable(equation):
        return [[count] * axes for count in LADDERS[axes] if count * len(equation.unknowns) < 300]
    return []


def _at(equation: Equation, counts: list[int], tolerance: float) -> Quick:
    if is_periodic_burgers(equation):
        return Compiled(FourierKernel(equation, *counts))
    if not is_separable(equation):
        return Compiled(PolynomialKernel(equation, counts, tolerance))
    quick = Compiled(SeparableKernel(equation, counts, tolerance))
    if equation.nonlinear is None or math.prod(counts) > 2000:
        return quick
    newton = Compiled(PolynomialKernel(equation, counts, tolerance))
    return Retrying(quick, newton, "solved by Newton")
