"""A Chebyshev polynomial in the parameters, from which Newton's method starts."""

from itertools import combinations_with_replacement
from math import comb
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.parameters import ParameterSpace
from pipbench.problems.statement.symbols import Array, Floats

WIDE_RANGE = 10
"""A positive parameter whose range spans this factor is taken in logarithms."""


class Polynomial:
    def __init__(self, space: ParameterSpace, degree: int, samples: int) -> None:
        """Lowers the degree until the samples outnumber the terms by half."""
        while degree and 1.5 * comb(space.size + degree, degree) > samples:
            degree -= 1
        self.space, self.degree = space, degree
        self.logarithmic = (space.low > 0) & (space.high > WIDE_RANGE * space.low)
        picks = combinations_with_replacement(range(space.size + 1), degree)
        self.orders = np.array([[pick.count(i) for i in range(space.size)] for pick in picks])

    def unit(self, vector: Array) -> Any:
        return self.space.normalised(vector, self.logarithmic, jnp)

    def terms(self, vector: Array) -> jax.Array:
        """Beyond the ranges, the terms at their edge."""
        angles = jnp.arccos(jnp.clip(self.unit(vector), -1, 1))
        table = jnp.cos(angles[:, None] * np.arange(self.degree + 1)[None])
        return jnp.prod(table[np.arange(self.space.size)[None], self.orders], axis=1)

    def samples(self, count: int, seed: int) -> Floats:
        """Crowded towards the ends of each range, as a polynomial fit and a reduced basis need."""
        space = self.space
        drawn = space.sample(count, seed)
        unit = np.sin(np.pi / 2 * space.normalised(drawn, np.zeros(space.size, bool)))
        share = (unit + 1) / 2
        with np.errstate(all="ignore"):
            in_logs = space.low * (space.high / space.low) ** share
        spread = np.where(self.logarithmic, in_logs, space.low + share * (space.high - space.low))
        return np.where(space.integer, drawn, spread)
