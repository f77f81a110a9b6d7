"""A periodic source as a short series. Evaluating it at every step costs more than a solve."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import dct

from pipbench.problems.schemes.bases import Polynomials, Waves, share
from pipbench.problems.schemes.recognition import over_probes
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Vector

MOST_SAMPLES_IN_TIME = 256


class SourceSeries:
    """Chebyshev polynomials in t times waves in x: those above `cut` on any probe, and `spare`."""

    def __init__(self, equation: Equation, points: int, cut: float, spare: int) -> None:
        self.equation, (space, time) = equation, equation.axes
        unit = np.cos(np.linspace(np.pi, 0, MOST_SAMPLES_IN_TIME))
        nodes = [Waves(space, points, 1).nodes, time.low + time.length * (unit + 1) / 2]
        values = over_probes(equation, lambda vector: equation.source_over(nodes, vector))
        sizes = np.abs(np.fft.rfft(dct(values, 1, axis=2), axis=1))
        _, k, degree = np.nonzero(sizes > cut * sizes.max())
        across = min(2 * (int(k.max(initial=0)) + spare) + 1, (points - 1) | 1)
        along = min(int(degree.max(initial=0)) + 1 + spare, MOST_SAMPLES_IN_TIME)
        self.waves, self.line = Waves(space, across), Polynomials.gauss(time, along)

    def amounts(self, vector: Vector) -> tuple[Annotated[jax.Array, "times waves"], Any]:
        """At the nodes of `line`; and by what share they miss the source, at a few other points."""
        domain = self.equation.domain
        samples = self.equation.source_over([self.waves.nodes, self.line.nodes], vector)
        amounts = (self.waves.analysis @ samples).T
        spots = np.random.RandomState(0).uniform(domain.low, domain.high, (8, 2))
        guess = (self.line.reader(spots[:, 1]) @ amounts * self.waves.reader(spots[:, 0])).sum(1)
        return amounts, share(guess - self.equation.source_at(spots, vector), samples, jnp)
