"""The training loop, compiled whole: by default Adam, under a warm-up and cosine decay."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pipbench.core.errors import SolveError
from pipbench.core.progress import progress
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.stopping import EarlyStopping, Judge

REPORTS = 100
ADVICE = "lower `learning_rate`"


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    steps: int = setting(2000, 0, 1e8, help="Steps of training", steps=True)
    learning_rate: float = setting(1e-3, 1e-12, 1e3, help="The peak rate", search=5)


def rate_schedule(steps: int, peak: float) -> optax.Schedule:
    return optax.warmup_cosine_decay_schedule(peak / 100, peak, steps // 20, steps + 1, peak / 1000)


def scale_by_adam() -> optax.GradientTransformation:
    return optax.scale_by_adam(b2=0.99, eps=1e-18)  # Losses fall far below the usual epsilon.


def adam(steps: int, learning_rate: float) -> optax.GradientTransformation:
    rate = optax.scale_by_learning_rate(rate_schedule(steps, learning_rate))
    return optax.chain(scale_by_adam(), rate)


def train(
    task: Task[Any],
    loss: Callable[[Any, jax.Array, Any], jax.Array],
    weights: Any,
    data: Any,
    key: jax.Array,
    descent: optax.GradientTransformation | None = None,
    judge: Judge | None = None,
) -> Any:
    """Minimises `loss(weights, key, data)`, and keeps the curve in the task.

    With a `judge`, it may give earlier weights than the last.
    """
    settings: TrainingSettings = task.settings
    if settings.steps == 0:
        return weights
    # One hard instance can have a gradient hundreds of times the others', and derail Adam.
    descent = descent or adam(settings.steps, settings.learning_rate)
    optimiser = optax.chain(optax.normalize_by_update_norm(eps=1e-30), descent)

    @jax.jit
    def advance(weights: Any, state: Any, data: Any, start: Any, stop: Any) -> Any:
        def step(number: jax.Array, carry: Any) -> Any:
            weights, state, total = carry
            value, gradient = jax.value_and_grad(loss)(
                weights, jax.random.fold_in(key, number), data
            )
            updates, state = optimiser.update(gradient, state, weights)
            return optax.apply_updates(weights, updates), state, total + value

        return jax.lax.fori_loop(start, stop, step, (weights, state, jnp.zeros(())))

    state, data = jax.jit(optimiser.init)(weights), jax.device_put(data)
    marks = sorted({1, *np.linspace(0, settings.steps, REPORTS + 1).astype(int).tolist()})
    losses, stopping = [], EarlyStopping(judge, weights) if judge else None
    for start, stop in progress(pairwise(marks), "Training", len(marks) - 1):
        weights, state, total = advance(weights, state, data, start, stop)
        losses.append(float(total) / (stop - start))
        task.curve.append((stop, losses[-1]))
        if not np.isfinite(losses[-1]):
            raise SolveError(f"Training diverged: the loss is not finite by step {stop}; {ADVICE}.")
        if stopping:
            stopping.look_at(weights)
    if min(losses[-3:]) > max(100 * losses[0], 1e-3):
        raise SolveError(
            f"Training diverged: the loss rose from {losses[0]:.2g} to {losses[-1]:.2g}; {ADVICE}."
        )
    return stopping.chosen() if stopping else weights
