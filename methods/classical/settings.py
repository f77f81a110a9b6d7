"""The settings of `classical`."""

from dataclasses import dataclass
from typing import Literal

from pipbench.methods.classical.burgers import is_periodic_burgers
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.body import per_axis
from pipbench.problems.schemes.scheme import Effort, Scheme
from pipbench.problems.statement.equation import Equation

USUAL = {1: 64, 2: 28, 3: 11}
USUAL_FOURIER = (512, 512)
LEAST_COUNT = 6


@dataclass(frozen=True, kw_only=True)
class ClassicalSettings:
    target: float = setting(
        0.0, 0, 1, help="Picks the other settings, as the cheapest that reach this mean error"
    )
    resolution: tuple[int, ...] = setting(
        (0,), 0, 1e6, help="Nodes, or time steps; one count, or one per axis; 0 picks its own"
    )
    tolerance: float = setting(1e-11, 1e-15, 1e-1, help="Where an iteration or a stencil stops")
    largest_error: float = setting(
        1e-4,
        0,
        1,
        help="The bound on an accepted answer's error; with a resolution, 0.1 or more, or 0",
    )
    scheme: Literal["tailored", "general", "slabs"] = setting(
        "tailored", help="tailored, to the equation where there is one; general; or implicit slabs"
    )
    precision: Literal[32, 64] = setting(64, help="The bits of a tailored scheme's floats")
    order: Literal[2, 4, 6] = setting(4, help="A tailored scheme's order in time")
    anchors: int = setting(
        0, 0, 64, help="Points of the ranges at which a steady flow's Jacobian is factored ahead"
    )
    solves: int = setting(12, 1, 1e4, help="The most iterations on a slab")

    def counts(self, equation: Equation, kind: type[Scheme] | None = None) -> list[int]:
        given = per_axis("resolution", self.resolution, equation)
        usual = [USUAL.get(len(given), LEAST_COUNT)] * len(given)
        if kind or is_periodic_burgers(equation):
            usual = list(kind.LADDER[0].counts if kind else USUAL_FOURIER)
        pairs = zip(given, usual, strict=True)
        return [max(count, LEAST_COUNT) if count else other for count, other in pairs]

    def effort(self, equation: Equation, kind: type[Scheme]) -> Effort:
        counts = tuple(self.counts(equation, kind))
        return Effort(counts, self.tolerance, self.precision, self.order, self.anchors)
