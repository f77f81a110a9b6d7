"""DeepONet (Lu et al., arXiv:1910.03193): u = the sum of branch(instance) times trunk(position).

By default the trunk is the labels' POD (Lu et al., arXiv:2111.05512), and only the branch is
trained. It is unsuitable where no small linear space holds the solutions, and with few labels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.automatic.window import Units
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
from pipbench.methods.operators.branch import Branch, BranchSettings, Sensors, branch_bytes
from pipbench.methods.operators.trunk import TrunkSettings, levels_of, units_of
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats, Jet, Points, Vector

WEAKEST_MODE = 1e-5


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(OptimiserSettings, BranchSettings, TrunkSettings):
    batch: int = setting(64, 1, 1e5, help="Instances in each step")
    label_points: int = setting(256, 1, 1e6, help="Of the grid, in each step of a network trunk")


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


class NetworkKernel(Kernel[Learned]):
    """From `sensors`, the unknowns' `scales` and `levels`, and the two networks' `weights`."""

    def __init__(self, equation: Equation, settings: NetworkSettings, learned: Learned) -> None:
        self.equation, self.learned, self.trunk = equation, learned, settings.body(equation)
        self.sensors, self.scales = Sensors(**learned["sensors"]), learned["scales"]
        self.branch = Branch(settings.branch, len(self.scales) * (self.trunk.size + 1))

    @classmethod
    def untrained(cls, task: Task[Any], units: Units) -> "NetworkKernel":
        equation, settings, keys = task.equation, task.settings, jax.random.split(task.key)
        sensors = Sensors.of(equation, settings.sensors)
        sizes = {"scales": units.unknowns, "levels": levels_of(task)}
        kernel = cls(equation, settings, {"sensors": sensors._asdict(), **sizes})
        kernel.learned["weights"] = {
            "branch": in_float32(kernel.branch.initial(keys[0], sensors)),
            "trunk": settings.initial(equation, units, keys[1]),
        }
        return kernel

    def init(self) -> Learned:
        weights = self.learned["weights"]
        table = jax.jit(lambda points: self.table(weights, points, [""])[""])
        return {"weights": weights, "grid": table(self.equation.domain.grid)}

    def compute(self, state: Learned, vector: Vector) -> Computed:
        features = self.sensors.read(self.equation, vector[None])
        return Computed(self.amounts(state["weights"], features)[0])

    def on_grid(self, state: Learned, solution: jax.Array) -> Scored:
        return jnp.ravel((solution[self.equation.scored_numbers] @ state["grid"]).T)

    def at(self, state: Learned, solution: jax.Array, points: Points) -> Scored:
        return self.on_grid({"grid": self.table(state["weights"], points, [""])[""]}, solution)

    def amounts(
        self, weights: Weights, features: jax.Array
    ) -> Annotated[jax.Array, "batch unknowns functions"]:
        found = self.branch.amounts(weights["branch"], features)
        units = in_float32(self.scales / math.sqrt(self.trunk.size))[None, :, None]
        amounts = jnp.asarray(found.reshape(len(features), len(self.scales), -1) * units)
        return amounts.at[:, :, -1].add(in_float32(self.learned["levels"])[None])

    def table(self, weights: Weights, points: Points, derivatives: Sequence[str]) -> Jet:
        """The trunk's functions, and a constant."""
        jet = self.trunk.features(weights["trunk"])(points.astype("float32"), derivatives)
        return {
            name: jnp.pad(values, ((0, 1), (0, 0)), constant_values=0.0 if name else 1.0)
            for name, values in jet.items()
        }

    def rows_of(self, task: Task[Any]) -> Any:
        """For each label: the branch's features, its values, and their root mean square."""
        labels = supervised.flat_labels(task)
        features = jax.jit(lambda rows: self.sensors.read(self.equation, rows))(task.vectors)
        shape = (len(labels), len(task.grid), len(self.equation.scored_names))
        return features, *in_float32((labels.reshape(shape), np.sqrt(np.mean(labels**2, axis=1))))

    def label_error(self, weights: Weights, rows: Any, chosen: Any, points: Any) -> jax.Array:
        """On the `chosen` of those rows, at the grid's points with those numbers."""
        features, labels, sizes = rows
        amounts = self.amounts(weights, features[chosen])[:, self.equation.scored_numbers]
        table = self.table(weights, jnp.asarray(self.equation.domain.grid)[points], [""])[""]
        numbers = (
            jnp.arange(labels.shape[0])[chosen, None],
            jnp.arange(labels.shape[1])[None, points],
        )
        misses = jnp.einsum("bsf,fp->bps", amounts, table) - labels[numbers]
        return supervised.mean_error(misses, math.sqrt(misses[0].size) * sizes[chosen])

    def sampled_error(
        self, weights: Weights, key: jax.Array, rows: Any, settings: Any
    ) -> jax.Array:
        keys, (count, points, _) = jax.random.split(key), rows[1].shape
        chosen = supervised.picks(keys[0], count, settings.batch)
        at = supervised.picks(keys[1], points, settings.label_points)
        return self.label_error(weights, rows, chosen, at)


def pod_trunk(labels: Floats, most: int) -> Learned:
    """A first guess, and modes that are as long as the labels' amounts of the first one."""
    guess = supervised.first_guess(labels)
    differences = labels - guess
    squares, mixtures = np.linalg.eigh(differences @ differences.T)
    kept = np.flatnonzero(squares >= WEAKEST_MODE**2 * squares[-1])[::-1][:most]
    modes = np.linalg.qr(differences.T @ mixtures[:, kept])[0].T
    return {"guess": guess, "modes": modes * (np.sqrt(squares[-1] / len(labels)) or 1.0)}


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
        features = jax.jit(lambda rows: sensors.read(equation, rows))(part.vectors)
        sizes = np.linalg.norm(labels, axis=1)
        return features, *in_float32((amounts, beyond / length, sizes / length))

    def error(weights: Weights, rows: Any) -> jax.Array:
        features, amounts, beyond, sizes = rows
        misses = branch.amounts(weights, features) - amounts
        return supervised.mean_error(jnp.hstack([misses, beyond[:, None]]), sizes)

    def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
        chosen = supervised.picks(key, len(task.labels), settings.batch)
        return error(weights, jax.tree.map(lambda array: array[chosen], rows))

    keys, judge = jax.random.split(task.key), supervised.error_on(held_back, rows_of, error)
    weights = in_float32(branch.initial(keys[0], sensors))
    weights = train(task, loss, weights, rows_of(task), keys[1], settings.descent(), judge)
    return {"sensors": sensors._asdict(), "weights": weights, **in_float32(trunk)}


def with_network_trunk(task: Task[DeepOnetSettings], held_back: Task[Any]) -> Learned:
    kernel, settings = NetworkKernel.untrained(task, units_of(task)), task.settings

    def error(weights: Weights, rows: Any) -> jax.Array:
        return kernel.label_error(weights, rows, slice(None), slice(None))

    def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
        return kernel.sampled_error(weights, key, rows, settings)

    judge, weights = (
        supervised.error_on(held_back, kernel.rows_of, error),
        kernel.learned["weights"],
    )
    weights = train(task, loss, weights, kernel.rows_of(task), task.key, settings.descent(), judge)
    return kernel.learned | {"weights": weights}


def network_bytes(equation: Equation, settings: NetworkSettings, points: int) -> float:
    functions, unknowns = sum(settings.widths), len(equation.unknowns)
    trunk = (
        40.0 * sum(settings.widths) * (max(settings.widths) + points + len(equation.domain.grid))
    )
    answers = 64.0 * settings.batch * points * unknowns
    return trunk + answers + branch_bytes(settings, unknowns * functions, settings.batch)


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
        labels = 24.0 * k * (k + len(equation.domain.grid) * len(equation.scored_names))
        return labels + network_bytes(equation, settings, settings.label_points)
