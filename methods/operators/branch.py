"""A DeepONet's branch (Lu et al., arXiv:1910.03193): from an instance to the trunk's amounts."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.operators import encoding
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Floats

WEAKEST, MOST_COMPONENTS = 3e-3, 192


@dataclass(frozen=True, kw_only=True)
class BranchSettings:
    branch: tuple[int, ...] = setting(
        (128,) * 3, 1, 1e5, help="Units in each layer of the branch", search=2
    )
    sensors: int = setting(
        512, 0, 1e5, help="Where the input functions are read; with 0, only the parameters are"
    )


class Sensors(NamedTuple):
    """Points of the grid, and the leading principal components of the input functions there.

    Projecting on them is a first layer that needs no labels to learn.
    """

    points: Annotated[Any, "sensors axes"]
    centre: Annotated[Any, "readings"]
    components: Annotated[Any, "readings components"]
    told: Annotated[Any, "told"]

    @classmethod
    def of(cls, equation: Equation, count: int) -> "Sensors":
        grid = equation.domain.grid
        if not (count and equation.input_functions):
            return cls(grid[:0], np.zeros(0), np.zeros((0, 0)), np.arange(equation.space.size))
        points = grid[np.sort(np.random.RandomState(0).permutation(len(grid))[:count])]
        values = encoding.sampled_functions(equation, points, 2 * encoding.SAMPLES)
        spreads = encoding.positive(np.sqrt(values.var(axis=0).mean(axis=0)))
        centre, spreads = values.mean(axis=0).ravel(), np.tile(spreads, len(points))
        readings = (values.reshape(len(values), -1) - centre) / spreads / np.sqrt(len(values))
        _, strengths, directions = np.linalg.svd(readings, full_matrices=False)
        kept = np.flatnonzero(strengths > WEAKEST * strengths[0])[:MOST_COMPONENTS]
        components = directions[kept].T / spreads[:, None] / encoding.positive(strengths[0])
        return cls(points, centre, components, encoding.told_parameters(equation))

    def read(self, equation: Equation, vectors: Array) -> Annotated[jax.Array, "batch features"]:
        parts = [encoding.scaled_parameters(equation, self.told, vectors)]
        if len(self.points):
            values = encoding.stacked_functions(equation, vectors, self.points)
            readings = (values.reshape(len(vectors), -1) - self.centre[None]).astype("float32")
            parts.append(readings @ self.components.astype("float32"))
        return jnp.hstack(parts).astype("float32")

    def read_many(self, equation: Equation, vectors: Floats) -> jax.Array:
        return jnp.asarray(encoding.in_blocks(partial(self.read, equation), vectors))


class Branch(nn.Module):
    """An MLP beside a linear map, which is all that a linear equation needs. It starts at zero."""

    widths: tuple[int, ...]
    outputs: int

    @nn.compact
    def __call__(self, features: jax.Array) -> Annotated[jax.Array, "batch outputs"]:
        hidden = features
        for width in self.widths:
            hidden = nn.gelu(nn.Dense(width, bias_init=nn.initializers.normal(0.3))(hidden))
        last = nn.Dense(self.outputs, kernel_init=nn.initializers.zeros)
        return last(jnp.hstack([features, hidden]))

    @nn.nowrap
    def initial(self, key: jax.Array, sensors: Sensors) -> Learned:
        features = np.zeros((1, len(sensors.told) + sensors.components.shape[1]), "float32")
        return dict(jax.jit(self.init)(key, features))

    @nn.nowrap
    def amounts(self, weights: Learned, features: jax.Array) -> jax.Array:
        found: Any = self.apply(weights, features)
        return jnp.asarray(found)


def branch_bytes(settings: BranchSettings, outputs: float, batch: int) -> float:
    widths: Floats = np.array([MOST_COMPONENTS, *settings.branch, outputs], float)
    readings = 64.0 * encoding.SAMPLES * settings.sensors
    return float(readings + 40 * widths[1:] @ widths[:-1] + 16 * batch * widths.sum())
