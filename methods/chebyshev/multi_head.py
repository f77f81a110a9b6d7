"""A multi-head PINN on an equation's linear part (Rao and Protopapas, offline stage)."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.body import Body, BodySettings, Weights
from pipbench.methods.numerics.collocation import Collocation, CollocationSettings, applied
from pipbench.methods.numerics.training import TrainingSettings, train


@dataclass(frozen=True, kw_only=True)
class MultiHeadSettings(BodySettings, CollocationSettings, TrainingSettings):
    heads: int = setting(16, 1, 1e4, help="Unlabelled instances to train on, one head each")
    pde_weight: float = setting(
        0.1, 1e-12, 1e12, help="The equation's weight; conditions have 1", search=10
    )


def train_multi_head(task: Task[Any], body: Body) -> Weights:
    """Each head learns the linear part of an instance drawn from the ranges, without labels."""
    equation, settings = task.equation, task.settings
    collocation = Collocation.of(equation, settings)
    body_key, batch_key = jax.random.split(task.key)

    @jax.jit
    def statement(vectors: jax.Array) -> Any:
        arrays = (
            equation.terms.coefficients(collocation.points, vectors[0]),
            jax.vmap(collocation.source)(vectors),
            jax.vmap(collocation.targets)(vectors),
        )
        return jax.tree.map(lambda array: array.astype("float32"), arrays)

    def loss(weights: Weights, _: jax.Array, data: Any) -> jax.Array:
        coefficients, sources, targets = data
        features = body.features(weights["body"])

        def solutions(points: Any, derivatives: Any) -> Any:
            jet = features(points.astype("float32"), derivatives)
            shape = (settings.heads, len(equation.unknowns), len(points))
            heads = weights["heads"].astype("float32")
            return {name: (heads @ jet[name]).reshape(shape) for name in jet}

        jet = solutions(collocation.points, list(coefficients))
        residual = jax.vmap(applied, (None, 0))(coefficients, jet) - sources
        misses = collocation.conditions(solutions, equation.space.low) - targets
        return jnp.mean((settings.pde_weight * residual) ** 2) + jnp.mean(misses**2)

    heads = jnp.zeros((settings.heads * len(equation.unknowns), body.size))
    data = statement(equation.space.sample(settings.heads, task.seed))
    weights = {"body": body.initial(body_key), "heads": heads}
    return train(task, loss, weights, data, batch_key)["body"]
