"""How well a closed-form head reproduces labelled instances, and the lambdas that do it best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import SolveError
from pipbench.core.progress import progress
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics.blocks import for_scoring
from pipbench.methods.numerics.body import Body, Features, Weights
from pipbench.methods.numerics.head import Head, HeadSettings, Lambdas
from pipbench.problems.statement.symbols import Array


@dataclass(frozen=True, kw_only=True)
class SearchSettings(HeadSettings):
    pde_weights: tuple[float, ...] = setting(
        (1e-3, 1e-2, 1e-1, 1.0), 1e-12, 1e12, help="The values of lambda_PDE to search"
    )
    ridges: tuple[float, ...] = setting(
        (1e-24, 1e-20, 1e-16, 1e-12, 1e-8, 1e-4),
        1e-40,
        1e12,
        help="The values of lambda_PI to search",
    )
    search_instances: int = setting(
        32, 1, 1e4, help="The most labelled instances to search on; fewer in a system"
    )


def label_errors(
    head: Head,
    features: Features,
    lambdas: Lambdas,
    vectors: Array,
    labels: Array,
    unrolled: bool = False,
) -> jax.Array:
    """The relative L2 error on each instance, or NaN where the iteration did not settle."""
    basis = head.collocation.basis(features)
    shared = head.operator_is_fixed and len(vectors) > 1
    factored = head.fixed_factor(basis, lambdas) if shared else None
    linear_solve = head.linear_solve(basis, lambdas, factored)

    def one(vector: Array) -> jax.Array:
        weights, settled = head.solve(linear_solve, basis.interior, vector, unrolled)
        return jnp.where(settled, weights, jnp.nan)

    heads = jax.vmap(one)(vectors) if head.operator_is_fixed else jax.lax.map(one, vectors)
    table = for_scoring(head.equation, features(head.equation.domain.grid, [""])[""])
    labels = labels.reshape(len(labels), -1)
    misses = heads @ table - labels
    return jnp.asarray(jnp.linalg.norm(misses, axis=1) / jnp.linalg.norm(labels, axis=1))


def search_lambdas(
    task: Task[Any],
    errors: Callable[[Weights, Lambdas, Array, Array], jax.Array],
    bodies: Sequence[Weights],
) -> Learned:
    """The grid search of Wong et al.: the one of `bodies`, and the lambdas, that fit best."""
    settings: SearchSettings = task.settings
    # A system's solve costs about the cube of its unknowns times as much.
    count = math.ceil(settings.search_instances / len(task.equation.unknowns) ** 3)
    vectors, labels = (rows[:count] for rows in (task.vectors, task.labels))
    grid = [Lambdas(*pair) for pair in product(settings.pde_weights, settings.ridges)]
    candidates: list[tuple[Weights, Lambdas]] = list(product(bodies, grid))
    scores = [
        np.asarray(errors(*candidate, vectors, labels))
        for candidate in progress(candidates, "Searching lambdas", len(candidates))
    ]
    solved = np.isfinite(np.array(scores))
    if not solved.any():
        raise SolveError("No pair of lambdas solves any labelled instance; raise `solves`.")
    means = np.where(solved, scores, 1.0).mean(axis=1)
    body, lambdas = candidates[int(np.argmin(np.where(solved.any(axis=1), means, np.inf)))]
    return {"body": body, "lambdas": lambdas._asdict()}


def shared_body_errors(head: Head, body: Body) -> Callable[..., jax.Array]:
    """`errors` for `search_lambdas`, where every instance has the same features."""
    return jax.jit(lambda weights, *rest: label_errors(head, body.features(weights), *rest))
