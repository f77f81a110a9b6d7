"""What networks that are fitted to labels share: the optimiser, the loss, and stopping early."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.soap import scale_by_soap
from pipbench.methods.numerics.stopping import Judge
from pipbench.methods.numerics.training import TrainingSettings, rate_schedule, scale_by_adam
from pipbench.problems.statement.symbols import Floats

MOST_HELD_BACK = 32


@dataclass(frozen=True, kw_only=True)
class OptimiserSettings(TrainingSettings):
    optimiser: Literal["soap", "adam"] = setting("soap", help="soap or adam")
    weight_decay: float = setting(
        0.01, 0, 1e3, help="As in AdamW, a share of the rate", search=(1e-3, 1)
    )

    def descent(self) -> optax.GradientTransformation:
        return optax.chain(
            scale_by_soap() if self.optimiser == "soap" else scale_by_adam(),
            optax.add_decayed_weights(self.weight_decay),
            optax.scale_by_learning_rate(rate_schedule(self.steps, self.learning_rate)),
        )


@dataclass(frozen=True, kw_only=True)
class HoldingSettings:
    held_back: float = setting(
        0.1, 0, 0.5, help=f"The share of the labels, up to {MOST_HELD_BACK}, kept to stop early"
    )

    def parts(self, task: Task[Any]) -> tuple[Task[Any], Task[Any]]:
        return task.hold_back(min(MOST_HELD_BACK, int(self.held_back * len(task.labels))))


def flat_labels(task: Task[Any]) -> Annotated[Floats, "labels points*scored"]:
    equation = task.equation
    return task.labels.reshape(-1, len(equation.domain.grid) * len(equation.scored_names))


def first_guess(labels: Annotated[Floats, "labels values"]) -> Annotated[Floats, "values"]:
    """The labels' mean, shrunk as far as helps to predict each label from the others.

    A network starts here, and learns the difference. Where the mean is only noise, as when signs
    are random, it would have to undo that noise.
    """
    total = labels.sum(axis=0)
    if len(labels) == 1:
        return np.asarray(total)
    others = (total - labels) / (len(labels) - 1)
    share = np.vdot(others, labels) / (np.vdot(others, others) + 1e-300)
    return np.asarray(np.clip(share, 0, 1) * total / len(labels))


def relative_misses(misses: Annotated[jax.Array, "labels ..."], lengths: jax.Array) -> jax.Array:
    """Each label's relative error, as the benchmark scores it, with a gradient even at zero."""
    shares = misses.reshape(len(misses), -1) / lengths[:, None]
    return jnp.sqrt(jnp.sum(shares**2, axis=1) + 1e-14)


def picks(key: jax.Array, total: int, count: int) -> Any:
    """An index of `count` rows, or of all if they are no more."""
    return slice(None) if total <= count else jax.random.randint(key, (count,), 0, total)


def in_float32(tree: Any) -> Any:
    return jax.tree.map(lambda array: np.asarray(array, np.float32), tree)


def judge_on(
    held_back: Task[Any],
    rows_of: Callable[[Task[Any]], Any],
    errors: Callable[[Any, Any], jax.Array],
) -> Judge | None:
    """`errors(weights, rows_of(held_back))`, unless there is no such label."""
    if not len(held_back.labels):
        return None
    compiled, rows = jax.jit(errors), jax.device_put(rows_of(held_back))
    return lambda weights: np.asarray(compiled(weights, rows), float)
