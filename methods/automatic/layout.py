"""How much a head can resolve: its frequencies, size, collocation and time windows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics.body import Body, BodySettings
from pipbench.methods.numerics.collocation import Collocation
from pipbench.problems.statement.equation import Equation

SPARE_FEATURES = {1: 1.6, 2: 1.15}
"""Random frequencies leave gaps, so there are more features than functions to span."""
POINTS_FOR_A_FUNCTION = {1: 2.6, 2: 1.55}
POINTS_IN_A_REGION = 2.1


class Layout(NamedTuple):
    reach: tuple[float, ...]
    """The highest frequency along each axis, in radians over half of it, or half of a window."""
    windows: int
    """The last axis is marched in this many equal parts, each with a head of its own."""

    @classmethod
    def of(cls, learned: Learned) -> "Layout":
        return cls(tuple(learned["reach"].tolist()), int(learned["windows"]))

    def as_learned(self) -> Learned:
        return {"reach": np.array(self.reach), "windows": self.windows}

    @property
    def functions(self) -> list[float]:
        """How many independent ones those frequencies span on each axis, to some seven digits."""
        return [2 * reach / math.pi + 3 + 1.5 * math.log1p(reach) for reach in self.reach]

    @property
    def width(self) -> int:
        return math.ceil(SPARE_FEATURES.get(len(self.reach), 0.8) * math.prod(self.functions))

    def lengths(self, equation: Equation) -> list[float]:
        *across, last = (axis.length for axis in equation.axes)
        return [*across, last / self.windows]

    def counts(self, equation: Equation) -> list[int]:
        density = [POINTS_FOR_A_FUNCTION.get(len(self.reach), 1.3)] * len(self.reach)
        if equation.domain.region:
            density[:2] = [POINTS_IN_A_REGION] * 2
        return [
            math.ceil(each * count) for each, count in zip(density, self.functions, strict=True)
        ]

    def body(self, equation: Equation) -> Body:
        """One sine layer over the first window."""
        low, spread = equation.domain.low, tuple(reach / math.pi for reach in self.reach)
        settings = BodySettings(widths=(self.width,), frequency=1.0)
        high = low + self.lengths(equation)
        return Body(equation.domain.letters, tuple(low), tuple(high), spread, settings)

    def collocation(self, equation: Equation) -> Collocation:
        """Chebyshev points, which keep off the faces; across a region, even ones."""
        nodes = []
        for number, (count, length) in enumerate(
            zip(self.counts(equation), self.lengths(equation), strict=True)
        ):
            shares = (np.arange(count) + 0.5) / count
            if not (equation.domain.region and number < 2):
                shares = np.sin(np.pi / 2 * shares) ** 2
            nodes.append(equation.axes[number].low + length * shares)
        return replace(Collocation.over(equation, nodes), will_move=self.windows > 1)

    def slopes(self, equation: Equation) -> dict[str, float]:
        """What differentiating along each axis multiplies a typical feature by."""
        triples = zip(equation.domain.letters, self.reach, self.lengths(equation), strict=True)
        return {letter: max(reach, 2.0) / length for letter, reach, length in triples}
