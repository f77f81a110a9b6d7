"""The data-driven baseline of Wong et al. (section II-B): an MLP from (point, parameters) to u.

It never sees the equation, so it is unsuitable with few labels or outside their range.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.blocks import scored_values
from pipbench.methods.numerics.body import Body, BodySettings, Features, Weights
from pipbench.methods.numerics.memory import body_bytes
from pipbench.methods.numerics.supervised import (
    HoldingSettings,
    OptimiserSettings,
    judge_on,
    relative_misses,
)
from pipbench.methods.numerics.training import train
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Points, Vector

JUDGED_POINTS = 256


@dataclass(frozen=True, kw_only=True)
class MlpSettings(BodySettings, OptimiserSettings, HoldingSettings):
    widths: tuple[int, ...] = like(BodySettings, "widths", (64,) * 4)
    frequency: float = like(BodySettings, "frequency", 1.0)
    spread: tuple[float, ...] = like(BodySettings, "spread", (1.0,))
    gain: float = like(BodySettings, "gain", 1.0)
    steps: int = like(OptimiserSettings, "steps", 8000)
    learning_rate: float = like(OptimiserSettings, "learning_rate", 3e-3)
    weight_decay: float = like(OptimiserSettings, "weight_decay", 0.0)
    parameter_spread: float = setting(
        0.03, 1e-4, 1e3, help="`spread` for the parameter inputs", search=10
    )
    batch: int = setting(1024, 1, 1e9, help="Labelled values in each step")


def mlp_body(equation: Equation, settings: MlpSettings) -> Body:
    body, space = Body.over(equation, settings, concatenate=False), equation.space
    return body.clone(
        low=body.low + tuple(space.low),
        high=body.high + tuple(space.high),
        spread=body.spread + (settings.parameter_spread,) * space.size,
    )


def instance_features(body: Body, weights: Weights, vector: Array) -> Features:
    """The last hidden layer as a function of position, with one instance's parameters fed in."""
    features = body.features(weights["body"])
    return lambda points, derivatives: features(
        jnp.hstack([points, jnp.tile(vector, (len(points), 1))]), derivatives
    )


def train_mlp(task: Task[Any], body: Body) -> Weights:
    """Mean squared error on random labelled values, in float32, which is ample for it."""
    settings, (body_key, batch_key) = task.settings, jax.random.split(task.key)
    task, held_back = settings.parts(task)
    labels = task.labels.reshape(len(task.labels), len(task.grid), -1)
    scales = np.where(spreads := labels.std(axis=(0, 1)), spreads, 1.0)

    def rows_of(part: Task[Any]) -> Any:
        values = part.labels.reshape(-1, *labels.shape[1:]) / scales
        return [array.astype("float32") for array in (part.vectors, values, task.grid)]

    def values_at(weights: Weights, points: jax.Array, vectors: jax.Array) -> jax.Array:
        hidden = body.features(weights["body"])(jnp.hstack([points, vectors]), [""])
        return jnp.asarray(weights["head"].astype("float32") @ hidden[""])

    def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
        vectors, labels, grid = rows
        picks = jax.random.randint(key, (settings.batch,), 0, len(labels) * len(grid))
        instance, point = jnp.divmod(picks, len(grid))
        values = values_at(weights, grid[point], vectors[instance])
        return jnp.mean((values - labels[instance, point].T) ** 2)

    def errors(weights: Weights, rows: Any) -> jax.Array:
        vectors, labels, grid = rows
        at = np.random.RandomState(0).permutation(len(grid))[:JUDGED_POINTS]
        points, each = jnp.tile(grid[at], (len(labels), 1)), jnp.repeat(vectors, len(at), axis=0)
        values = values_at(weights, points, each).T.reshape(len(labels), len(at), -1)
        lengths = jnp.sqrt(values[0].size * jnp.mean(labels**2, axis=(1, 2)))
        return relative_misses(values - labels[:, at], lengths)

    weights = {"body": body.initial(body_key), "head": jnp.zeros((len(scales), body.size))}
    judge = judge_on(held_back, rows_of, errors)
    weights = train(task, loss, weights, rows_of(task), batch_key, settings.descent(), judge)
    head = np.zeros((len(task.equation.unknowns), body.size))
    head[task.equation.scored_numbers] = np.asarray(weights["head"]) * scales[:, None]
    return weights | {"head": head.ravel()}


class MlpSolution(NamedTuple):
    vector: Vector
    head: Annotated[jax.Array, "weights"]


class MlpKernel(Kernel[Weights]):
    def __init__(self, equation: Equation, body: Body, weights: Weights) -> None:
        self.equation, self.body, self.weights = equation, body, weights

    @property
    def bytes_per_instance(self) -> float:
        return 16.0 * max(self.body.settings.widths) * len(self.equation.domain.grid)

    def init(self) -> Weights:
        return self.weights

    def compute(self, state: Weights, vector: Vector) -> Computed:
        return Computed(MlpSolution(vector, state["head"]))

    def at(self, state: Weights, solution: MlpSolution, points: Points) -> Scored:
        table = instance_features(self.body, state, solution.vector)(points, [""])[""]
        return scored_values(self.equation, solution.head, table)


class Mlp(Saveable):
    Settings = MlpSettings
    tuned = tuned_defaults("mlp")
    handles = EVERY_KIND

    def learn(self, task: Task[MlpSettings]) -> Learned:
        return dict(train_mlp(task, mlp_body(task.equation, task.settings)))

    def build(self, equation: Equation, settings: MlpSettings, learned: Learned) -> Solver:
        return Compiled(MlpKernel(equation, mlp_body(equation, settings), learned))

    def memory(self, equation: Equation, settings: MlpSettings, k: int) -> float:
        return body_bytes(equation, settings, settings.batch)
