"""A smooth stretch of an axis that gives a thin layer a large share of the features and points."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.symbols import Floats


@dataclass(frozen=True)
class Warp:
    """Maps [-1, 1] onto itself: `share` of asinh((x - centre) / width), the rest the identity."""

    centre: float
    width: float
    share: float

    def __call__(self, x: Any, xp: Any = jnp) -> Any:
        low, high = (math.asinh((end - self.centre) / self.width) for end in (-1, 1))
        layer = (2 * xp.arcsinh((x - self.centre) / self.width) - low - high) / (high - low)
        return (1 - self.share) * x + self.share * layer

    def derivatives(self, x: jax.Array, orders: int) -> list[jax.Array]:
        functions: list[Callable[[Any], Any]] = [self]
        for _ in range(orders):
            functions.append(jax.grad(functions[-1]))
        return [jax.vmap(function)(x) for function in functions]

    def inverse(self, y: Floats) -> Floats:
        """By bisection, which needs nothing but that the map rises."""
        x = np.zeros_like(y)
        for halving in range(1, 54):
            x -= np.sign(self(x, np) - y) / 2**halving
        return np.where(np.abs(y) == 1, y, x)
