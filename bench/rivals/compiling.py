"""A JAX function of one instance, as a solver that `side_by_side` can time."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from bench.timing import Solve
from pipbench.problems import Problem


def compiled(problem: Problem, one: Callable[[Any], jax.Array], precision: int = 64) -> Solve:
    """`one` takes the parameters by name."""
    space = problem.equation.space
    single = jax.jit(lambda vectors: one(space.unpack(vectors[0]))[None])
    many = jax.jit(jax.vmap(lambda vector: one(space.unpack(vector))))

    def solve(instances: Any) -> Any:
        vectors = space.pack(instances).astype(f"float{precision}")
        with jax.enable_x64(precision == 64):
            return np.asarray((many if instances[1:] else single)(vectors))

    return solve
