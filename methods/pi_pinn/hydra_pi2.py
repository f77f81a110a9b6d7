"""HYDRA+[Pi]^2 (Wong et al., section III-A): one head per label, then a closed-form head.

Training fits the labels and ignores the equation, so the features' derivatives are only as good
as their smoothness makes them. It is unsuitable where the grid does not resolve the solutions.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import dct

from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.method import HeadMethod
from pipbench.methods.automatic.search import AutomaticSettings, search, tried
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body, BodySettings, Weights
from pipbench.methods.numerics.head import Head
from pipbench.methods.numerics.labelled import SearchSettings, search_lambdas, shared_body_errors
from pipbench.methods.numerics.training import TrainingSettings, train
from pipbench.problems.statement.symbols import Floats

MOST_HEADS, COMPONENTS = 256, 64


@dataclass(frozen=True, kw_only=True)
class HydraSettings(BodySettings, TrainingSettings):
    batch: int = setting(1024, 1, 1e9, help="Grid points in each step, for every label")


@dataclass(frozen=True, kw_only=True)
class HydraPi2Settings(AutomaticSettings, HydraSettings, SearchSettings):
    pass


class Windows(NamedTuple):
    points: Annotated[Floats, "points axes"]
    """The grid, with each point moved back into the first window."""
    members: Annotated[Any, "windows most_points"]


def label_columns(task: Task[Any]) -> Annotated[Floats, "points labels*scored"]:
    """With each unknown in units of its own spread.

    A body with a head for each of very many labels has the same loss on their principal
    components, so it is given the leading ones.
    """
    labels = task.labels.reshape(len(task.labels), len(task.grid), -1)
    spreads = labels.std(axis=(0, 1))
    scaled = np.moveaxis(labels / np.where(spreads, spreads, 1.0), 1, 0)
    columns = scaled.reshape(len(task.grid), -1)
    if columns.shape[1] <= MOST_HEADS:
        return columns
    directions = np.linalg.eigh(columns.T @ columns)[1][:, -COMPONENTS:]
    # Mixed again, since heads of equal size suit Adam's one rate.
    mixed = directions @ dct(np.eye(COMPONENTS), 4, norm="ortho")
    return np.asarray(columns @ mixed * np.sqrt(COMPONENTS / columns.shape[1]))


def train_hydra(
    task: Task[Any], body: Body, start: Weights = None, windows: Windows | None = None
) -> Weights:
    """Mean squared error of all the heads at random grid points, in float32."""
    body_key, batch_key = jax.random.split(task.key)
    points, columns = (windows.points if windows else task.grid), label_columns(task)

    def loss(weights: Weights, key: jax.Array, data: Any) -> jax.Array:
        grid, labels = data
        heads = weights["heads"]
        if windows:  # Each has heads of its own, and a step trains one window's.
            number = jax.random.randint(key, (), 0, len(windows.members))
            picks, heads = jnp.asarray(windows.members)[number], heads[number]
            grid, labels = grid[picks], labels[picks]
        if task.settings.batch < len(grid):
            picks = jax.random.randint(key, (task.settings.batch,), 0, len(grid))
            grid, labels = grid[picks], labels[picks]
        hidden = body.features(weights["body"])(grid, [""])[""]
        return jnp.mean((heads.astype("float32") @ hidden - labels.T) ** 2)

    heads = jnp.zeros((*([len(windows.members)] if windows else []), columns.shape[1], body.size))
    data = [array.astype("float32") for array in (points, columns)]
    weights = {"body": start or body.initial(body_key), "heads": heads}
    return train(task, loss, weights, data, batch_key)["body"]


def _windows(kernel: MarchingKernel) -> Windows:
    grid = kernel.equation.domain.grid
    numbers, points = np.asarray(kernel.window_of(grid)), grid.copy()
    points[:, -1] -= numbers * kernel.length
    groups = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    return Windows(points, np.array([np.resize(group, max(map(len, groups))) for group in groups]))


class HydraPi2(HeadMethod):
    Settings = HydraPi2Settings
    tuned = tuned_defaults("hydra-pi2")

    def learn_automatic(self, task: Task[HydraPi2Settings]) -> Learned:
        """The trained body is kept only if it solves the labels better."""
        start = search(task)
        kernel = MarchingKernel(task.equation, task.settings, start.learned)
        body = train_hydra(task, kernel.body, start.learned["body"], _windows(kernel))
        end = tried(task, start.learned | {"body": body})
        return end.learned if end.error < start.error else start.learned

    def learn_by_hand(self, task: Task[HydraPi2Settings]) -> Learned:
        body, head = Body.over(task.equation, task.settings), Head(task.equation, task.settings)
        return search_lambdas(task, shared_body_errors(head, body), [train_hydra(task, body)])
