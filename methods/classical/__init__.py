"""The yardstick: for each kind of equation, the solver that a numerical analyst would write.

It reads only the statement, and never a label or the reference. It is unsuitable for shocks other
than Burgers', for corners at which the solution is singular, and beyond three axes besides time.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pipbench.core.errors import InputError
from pipbench.methods.classical.adaptive import AdaptiveSolver
from pipbench.methods.classical.burgers import is_periodic_burgers
from pipbench.methods.classical.fourier import FourierKernel
from pipbench.methods.classical.polynomial import PolynomialKernel
from pipbench.methods.classical.separable import SeparableKernel, is_separable
from pipbench.methods.classical.settings import USUAL_FOURIER, ClassicalSettings
from pipbench.methods.classical.slabs import slab_solver, suits_slabs
from pipbench.methods.classical.tailored import Referee, SchemeKernel, referee_for, scheme_for
from pipbench.methods.classical.targets import WithinRanges, settings_for
from pipbench.methods.classical.vouching import Quick, Vouched
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Kernel
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.problems.schemes.scheme import Scheme
from pipbench.problems.statement.equation import Equation

LADDERS = {1: (32, 96), 2: (24, 56)}
TAILORED_CANDIDATES = 3
TRUSTED_SHARE = 3e-3
"""Of `largest_error`. A resolution is picked only if it comes this close to the referee."""
LARGEST_ERROR_ON_A_DIAL = 0.1
SOLVED_FINER = "solved again at a higher resolution"


class Classical(Saveable):
    Settings = ClassicalSettings
    tuned = tuned_defaults("classical")
    handles = EVERY_KIND
    uses_labels = False
    deterministic = True

    def implied(self, problem: str, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A problem's own target gives way to a resolution or a scheme that the user names."""
        is_dialled = bool(given.keys() & {"resolution", "scheme"})
        usual = 0.0 if is_dialled else self.tuned.get(problem, {}).get("target", 0.0)
        target = given.get("target", usual)
        return {"target": target, **(settings_for(problem, target) if target else {})}

    def learn(self, task: Task[ClassicalSettings]) -> Learned:
        return {}

    def build(self, equation: Equation, settings: ClassicalSettings, learned: Learned) -> Solver:
        largest = settings.largest_error
        if not any(settings.resolution):
            referee = _referee(equation, settings, largest)
            ladder = _ladder(equation, settings)
            return Vouched(ladder, referee, largest, trusted_error=TRUSTED_SHARE * largest)
        dialled = _dialled(equation, settings)
        if not largest:
            return dialled
        largest = max(largest, LARGEST_ERROR_ON_A_DIAL)
        referee, advice = (
            _referee(equation, settings, largest / 10),
            "raise `resolution`, or set it to 0",
        )
        return Vouched([dialled], referee, largest, fallback=dialled, advice=advice)

    def objection(self, equation: Equation) -> str | None:
        if len(equation.domain.letters.removesuffix("t")) > 3:
            return "It has no solver for over three axes besides time."
        return None

    def memory(self, equation: Equation, settings: ClassicalSettings, k: int) -> float:
        kind = _tailored(equation, settings)
        counts = settings.counts(equation, kind)
        if settings.scheme == "slabs":
            if not (suits_slabs(equation) and all(settings.resolution)):
                raise InputError(
                    "Slabs need a 'resolution', of points and slabs, and an equation in u_t that "
                    "is periodic on one axis, with constant coefficients."
                )
            return 2000.0 * math.prod(counts)
        if not any(settings.resolution):
            if settings.largest_error < 1e-12:
                raise InputError("With no 'resolution', 'largest_error' must be at least 1e-12.")
            return 1e9
        if kind:
            return kind.memory(settings.effort(equation, kind))
        if is_periodic_burgers(equation):
            return 64.0 * math.prod(counts) + 32.0 * 4096 * sum(counts)
        if is_separable(equation):
            return 64.0 * max(math.prod(counts) * counts[-1], counts[0] ** 2)
        return 256.0 * (len(equation.unknowns) * math.prod(counts)) ** 2


def _tailored(equation: Equation, settings: ClassicalSettings) -> type[Scheme] | None:
    return scheme_for(equation) if settings.scheme == "tailored" else None


def _referee(equation: Equation, settings: ClassicalSettings, largest_error: float) -> Referee:
    if settings.scheme == "general":
        return AdaptiveSolver(equation, largest_error)
    return referee_for(equation, largest_error)


def dialled_kernel(equation: Equation, settings: ClassicalSettings) -> Kernel[Any]:
    """What solves an instance first, at the resolution in `settings`."""
    if kind := _tailored(equation, settings):
        return SchemeKernel(kind(equation, settings.effort(equation, kind)))
    return _general_kernel(equation, settings.counts(equation), settings.tolerance)


def _dialled(equation: Equation, settings: ClassicalSettings) -> Quick:
    kind = _tailored(equation, settings)
    counts, tolerance = settings.counts(equation, kind), settings.tolerance
    if settings.scheme == "slabs":
        return slab_solver(equation, counts, tolerance, settings.solves)
    if not (kind or settings.target):
        return _general(equation, counts, tolerance)
    kernel = dialled_kernel(equation, settings)
    if not settings.target:
        return Compiled(kernel)
    finer: Solver
    if kind:
        finer = referee_for(equation, settings.target)
    else:
        finer = _general(equation, (_resolutions(equation) or [counts])[-1], min(tolerance, 1e-11))
    return Retrying(Compiled(WithinRanges(kernel, settings.target)), finer, SOLVED_FINER)


def _ladder(equation: Equation, settings: ClassicalSettings) -> list[Quick]:
    """The compiled solvers that would be much quicker than the referee, the quickest first."""
    ladder: list[Quick] = []
    if kind := _tailored(equation, settings):
        efforts = kind.LADDER[:TAILORED_CANDIDATES]
        ladder += [Compiled(SchemeKernel(kind(equation, effort))) for effort in efforts]
    return ladder + [_general(equation, c, settings.tolerance) for c in _resolutions(equation)]


def _resolutions(equation: Equation) -> list[list[int]]:
    if is_periodic_burgers(equation):
        return [[128, 128], list(USUAL_FOURIER)]
    axes = len(equation.axes)
    if axes == 1 or is_separable(equation):
        return [[count] * axes for count in LADDERS[axes] if count * len(equation.unknowns) < 300]
    return []


def _general_kernel(equation: Equation, counts: Sequence[int], tolerance: float) -> Kernel[Any]:
    if is_periodic_burgers(equation):
        return FourierKernel(equation, *counts)
    if is_separable(equation):
        return SeparableKernel(equation, counts, tolerance)
    return PolynomialKernel(equation, counts, tolerance)


def _general(equation: Equation, counts: Sequence[int], tolerance: float) -> Quick:
    quick = Compiled(_general_kernel(equation, counts, tolerance))
    is_iterated = isinstance(quick.kernel, SeparableKernel) and equation.nonlinear is not None
    if not is_iterated or math.prod(counts) > 2000:
        return quick
    newton = Compiled(PolynomialKernel(equation, counts, tolerance))
    return Retrying(quick, newton, "solved by Newton")
