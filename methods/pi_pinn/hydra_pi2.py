"""HYDRA+[Pi]^2 (Wong et al., section III-A): one head per label, then a closed-form head.

Training fits the labels and ignores the equation, so the features' derivatives are only as good
as their smoothness makes them.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from pipbench.methods.contract.method import Saveable, Task, tuned_defaults
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics.body import Body, BodySettings, Weights
from pipbench.methods.numerics.head import Head
from pipbench.methods.numerics.head_solver import head_solver
from pipbench.methods.numerics.labelled import SearchSettings, search_lambdas, shared_body_errors
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.training import TrainingSettings, train
from pipbench.problems.statement.equation import Equation


@dataclass(frozen=True, kw_only=True)
class HydraSettings(BodySettings, TrainingSettings):
    batch: int = setting(1024, 1, 1e9, help="Grid points in each step, for every label")


@dataclass(frozen=True, kw_only=True)
class HydraPi2Settings(HydraSettings, SearchSettings):
    pass


def train_hydra(task: Task[Any], body: Body) -> Weights:
    """Mean squared error of all K heads at random grid points, in float32."""
    body_key, batch_key = jax.random.split(task.key)

    def loss(weights: Weights, key: jax.Array, data: Any) -> jax.Array:
        grid, labels = data
        if task.settings.batch < len(grid):
            picks = jax.random.randint(key, (task.settings.batch,), 0, len(grid))
            grid, labels = grid[picks], labels[picks]
        hidden = body.features(weights["body"])(grid, [""])[""]
        return jnp.mean((weights["heads"].astype("float32") @ hidden - labels.T) ** 2)

    heads = jnp.zeros((len(task.labels), body.size))
    scale = float(task.labels.std()) or 1.0
    data = [array.astype("float32") for array in (task.grid, task.labels.T / scale)]
    weights = {"body": body.initial(body_key), "heads": heads}
    return train(task, loss, weights, data, batch_key)["body"]


class HydraPi2(Saveable):
    Settings = HydraPi2Settings
    tuned = tuned_defaults("hydra-pi2")

    def learn(self, task: Task[HydraPi2Settings]) -> Learned:
        body, head = Body.over(task.equation, task.settings), Head(task.equation, task.settings)
        return search_lambdas(task, shared_body_errors(head, body), [train_hydra(task, body)])

    def build(self, equation: Equation, settings: HydraPi2Settings, learned: Learned) -> Solver:
        return head_solver(equation, settings, learned)

    def memory(self, equation: Equation, settings: HydraPi2Settings, k: int) -> float:
        return collocation_bytes(equation, settings, settings)
