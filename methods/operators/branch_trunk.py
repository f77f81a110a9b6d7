"""A DeepONet whose trunk is a network, so that it has values and derivatives anywhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.automatic.window import Units
from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics import supervised
from pipbench.methods.numerics.body import Weights
from pipbench.methods.numerics.supervised import OptimiserSettings, in_float32
from pipbench.methods.operators.branch import Branch, BranchSettings, Sensors, branch_bytes
from pipbench.methods.operators.trunk import TrunkSettings, levels_of
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(OptimiserSettings, BranchSettings, TrunkSettings):
    batch: int = setting(64, 1, 1e5, help="Instances in each step")
    label_points: int = setting(256, 1, 1e6, help="Of the grid, in each step of a network trunk")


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
        features = self.sensors.read_many(self.equation, task.vectors)
        shape = (len(labels), len(task.grid), len(self.equation.scored_names))
        return features, *in_float32((labels.reshape(shape), np.sqrt(np.mean(labels**2, axis=1))))

    def label_errors(self, weights: Weights, rows: Any, chosen: Any, points: Any) -> jax.Array:
        """On the `chosen` of those rows, at the grid's points with those numbers."""
        features, labels, sizes = rows
        amounts = self.amounts(weights, features[chosen])[:, self.equation.scored_numbers]
        table = self.table(weights, jnp.asarray(self.equation.domain.grid)[points], [""])[""]
        numbers = (
            jnp.arange(labels.shape[0])[chosen, None],
            jnp.arange(labels.shape[1])[None, points],
        )
        misses = jnp.einsum("bsf,fp->bps", amounts, table) - labels[numbers]
        return supervised.relative_misses(misses, math.sqrt(misses[0].size) * sizes[chosen])

    def sampled_error(
        self, weights: Weights, key: jax.Array, rows: Any, settings: Any
    ) -> jax.Array:
        keys, (count, points, _) = jax.random.split(key), rows[1].shape
        chosen = supervised.picks(keys[0], count, settings.batch)
        at = supervised.picks(keys[1], points, settings.label_points)
        return self.label_errors(weights, rows, chosen, at).mean()


def network_bytes(equation: Equation, settings: NetworkSettings, points: int) -> float:
    functions, unknowns = sum(settings.widths), len(equation.unknowns)
    trunk = 40.0 * functions * (max(settings.widths) + points + len(equation.domain.grid))
    answers = 64.0 * settings.batch * points * unknowns
    return trunk + answers + branch_bytes(settings, unknowns * functions, settings.batch)
