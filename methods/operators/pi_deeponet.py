"""The physics-informed DeepONet (Wang et al., arXiv:2103.10974).

Each step fits the labels, and lowers the residuals of instances that have none. It is unsuitable
for long times and shocks, where a small residual says little of the error.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Weights
from pipbench.methods.numerics.supervised import picks
from pipbench.methods.numerics.training import train
from pipbench.methods.operators.branch_trunk import NetworkKernel, NetworkSettings, network_bytes
from pipbench.methods.operators.physics import PhysicsLoss, PhysicsSettings
from pipbench.methods.operators.trunk import units_of
from pipbench.problems.statement.equation import Equation


@dataclass(frozen=True, kw_only=True)
class PiDeepOnetSettings(NetworkSettings, PhysicsSettings):
    steps: int = like(NetworkSettings, "steps", 4000)
    learning_rate: float = like(NetworkSettings, "learning_rate", 5e-3)
    batch: int = like(NetworkSettings, "batch", 32)
    unlabelled: int = setting(8192, 1, 1e6, help="Instances to draw for the residual")
    label_weight: float = setting(
        1.0, 0, 1e12, help="Of the labels' error; the residual's has 1", search=10
    )


class PiDeepOnet(Saveable):
    Settings = PiDeepOnetSettings
    tuned = tuned_defaults("pi-deeponet")
    handles = EVERY_KIND

    def learn(self, task: Task[PiDeepOnetSettings]) -> Learned:
        equation, settings, units = task.equation, task.settings, units_of(task)
        kernel, physics = (
            NetworkKernel.untrained(task, units),
            PhysicsLoss(equation, settings, units),
        )

        def loss(weights: Weights, key: jax.Array, data: Any) -> jax.Array:
            keys, (rows, unlabelled) = jax.random.split(key, 3), data
            chosen, drawn = (
                picks(keys[0], settings.unlabelled, settings.batch),
                physics.draw(keys[1]),
            )
            vectors, features = (array[chosen] for array in unlabelled)

            tables = [kernel.table(weights, *wanted) for wanted in physics.wanted(drawn)]

            def misfit(amounts: jax.Array, vector: jax.Array) -> jax.Array:
                jets = jax.tree.map(lambda table: amounts @ table, tables)
                return jnp.sum(physics.misses(jets, drawn, vector) ** 2)

            misfits = jax.vmap(misfit)(kernel.amounts(weights, features), vectors)
            error = kernel.sampled_error(weights, keys[2], rows, settings)
            return jnp.mean(jnp.sqrt(misfits + 1e-14)) + settings.label_weight * error

        vectors = equation.space.sample(settings.unlabelled, task.seed)
        features = kernel.sensors.read_many(equation, vectors)
        data, weights = (kernel.rows_of(task), (vectors, features)), kernel.learned["weights"]
        weights = train(task, loss, weights, data, task.key, settings.descent())
        return kernel.learned | {"weights": weights}

    def build(self, equation: Equation, settings: PiDeepOnetSettings, learned: Learned) -> Solver:
        return Compiled(NetworkKernel(equation, settings, learned))

    def memory(self, equation: Equation, settings: PiDeepOnetSettings, k: int) -> float:
        points = settings.points + 2 * settings.face_points * len(equation.faces)
        every = points * len(equation.derivatives) + settings.label_points
        return network_bytes(equation, settings, every) + 1e3 * settings.unlabelled
