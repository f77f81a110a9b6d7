"""DeepONet (Lu et al., arXiv:1910.03193): u = the sum of branch(instance) times trunk(position).

By default the trunk is the labels' POD (Lu et al., arXiv:2111.05512), and only the branch is
trained. It is unsuitable where no small linear space holds the solutions, and with few labels.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.on_grid import GridSolver
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics import supervised
from pipbench.methods.numerics.body import Weights
from pipbench.methods.numerics.supervised import HoldingSettings, OptimiserSettings, in_float32
from pipbench.methods.numerics.training import train
from pipbench.methods.operators.branch import Branch, BranchSettings, Sensors
from pipbench.methods.operators.branch_trunk import NetworkKernel, NetworkSettings, network_bytes
from pipbench.methods.operators.trunk import units_of
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Vector

WEAKEST_MODE = 1e-5
MOST_LABELS_FOR_MODES = 2048


@dataclass(frozen=True, kw_only=True)
class DeepOnetSettings(NetworkSettings, HoldingSettings):
    steps: int = setting(8000, 0, 1e8, help="The most steps of training", steps=True)
    learning_rate: float = like(OptimiserSettings, "learning_rate", 3e-3)
    weight_decay: float = like(OptimiserSettings, "weight_decay", 0.3)
    epochs: int = setting(2000, 1, 1e8, help="The most passes over the labels", steps=True)
    trunk: Literal["pod", "network"] = setting("pod", help="pod or network")
    modes: int = setting(128, 1, 1e4, help="The most modes in a POD trunk")


class PodKernel(Kernel[Learned]):
    """From `sensors`, the branch's `weights`, and the `guess` to which it adds `modes`."""

    def __init__(self, equation: Equation, settings: BranchSettings, learned: Learned) -> None:
        self.equation, self.learned = equation, learned
        self.sensors = Sensors(**learned["sensors"])
        self.branch = Branch(settings.branch, len(learned["modes"]))

    def init(self) -> Learned:
        return {name: self.learned[name] for name in ("weights", "guess", "modes")}

    def compute(self, state: Learned, vector: Vector) -> Computed:
        features = self.sensors.read(self.equation, vector[None])
        return Computed(self.branch.amounts(state["weights"], features)[0])

    def on_grid(self, state: Learned, solution: jax.Array) -> Scored:
        return jnp.asarray(state["guess"] + solution @ state["modes"])


def pod_trunk(labels: Floats, most: int) -> Learned:
    """A first guess, and modes of one length, such that a label has about 1 of the first."""
    guess = supervised.first_guess(labels)
    differences = labels[:MOST_LABELS_FOR_MODES] - guess
    squares, mixtures = np.linalg.eigh(differences @ differences.T)
    kept = np.flatnonzero(squares >= WEAKEST_MODE**2 * squares[-1])[::-1][:most]
    modes = np.linalg.qr(differences.T @ mixtures[:, kept])[0].T
    return {"guess": guess, "modes": modes * (np.sqrt(squares[-1] / len(differences)) or 1.0)}


def with_pod_trunk(task: Task[DeepOnetSettings], held_back: Task[Any]) -> Learned:
    """The modes are orthogonal, so a label's error follows from its amounts of them."""
    equation, settings = task.equation, task.settings
    sensors = Sensors.of(equation, settings.sensors)
    trunk = pod_trunk(supervised.flat_labels(task), settings.modes)
    branch, length = Branch(settings.branch, len(trunk["modes"])), np.linalg.norm(trunk["modes"][0])

    def rows_of(part: Task[Any]) -> Any:
        labels = supervised.flat_labels(part)
        amounts = (labels - trunk["guess"]) @ trunk["modes"].T / length**2
        beyond = np.linalg.norm(labels - trunk["guess"] - amounts @ trunk["modes"], axis=1)
        features = sensors.read_many(equation, part.vectors)
        sizes = np.linalg.norm(labels, axis=1)
        return features, *in_float32((amounts, beyond / length, sizes / length))

    def errors(weights: Weights, rows: Any) -> jax.Array:
        features, amounts, beyond, sizes = rows
        misses = branch.amounts(weights, features) - amounts
        return supervised.relative_misses(jnp.hstack([misses, beyond[:, None]]), sizes)

    def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
        chosen = supervised.picks(key, len(task.labels), settings.batch)
        return errors(weights, jax.tree.map(lambda array: array[chosen], rows)).mean()

    keys, judge = jax.random.split(task.key), supervised.judge_on(held_back, rows_of, errors)
    weights = in_float32(branch.initial(keys[0], sensors))
    weights = train(task, loss, weights, rows_of(task), keys[1], settings.descent(), judge)
    return {"sensors": sensors._asdict(), "weights": weights, **in_float32(trunk)}


def with_network_trunk(task: Task[DeepOnetSettings], held_back: Task[Any]) -> Learned:
    kernel, settings = NetworkKernel.untrained(task, units_of(task)), task.settings

    def errors(weights: Weights, rows: Any) -> jax.Array:
        return kernel.label_errors(weights, rows, slice(None), slice(None))

    def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
        return kernel.sampled_error(weights, key, rows, settings)

    judge = supervised.judge_on(held_back, kernel.rows_of, errors)
    weights = kernel.learned["weights"]
    weights = train(task, loss, weights, kernel.rows_of(task), task.key, settings.descent(), judge)
    return kernel.learned | {"weights": weights}


class DeepOnet(Saveable):
    Settings = DeepOnetSettings
    tuned = tuned_defaults("deeponet")
    handles = EVERY_KIND

    def learn(self, task: Task[DeepOnetSettings]) -> Learned:
        settings, (task, held_back) = task.settings, task.settings.parts(task)
        passes = settings.epochs * max(1, len(task.labels) // settings.batch)
        task = replace(task, settings=replace(settings, steps=min(settings.steps, passes)))
        return (with_pod_trunk if settings.trunk == "pod" else with_network_trunk)(task, held_back)

    def build(self, equation: Equation, settings: DeepOnetSettings, learned: Learned) -> Solver:
        if settings.trunk == "pod":
            return GridSolver(PodKernel(equation, settings, learned))
        return Compiled(NetworkKernel(equation, settings, learned))

    def memory(self, equation: Equation, settings: DeepOnetSettings, k: int) -> float:
        labels = 32.0 * k * len(equation.domain.grid) * len(equation.scored_names)
        return labels + network_bytes(equation, settings, settings.label_points)
