"""The Fourier neural operator (Li et al., arXiv:2010.08895).

It maps the input functions, and the parameters as constant fields, to the solution on a lattice.
It is unsuitable for errors much below 1e-3, and for layers that the scoring grid does not resolve.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Computed, Kernel, Scored
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.on_grid import GridSolver
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics import supervised
from pipbench.methods.numerics.body import Weights, per_axis
from pipbench.methods.numerics.supervised import HoldingSettings, OptimiserSettings
from pipbench.methods.numerics.training import train
from pipbench.methods.operators import encoding
from pipbench.methods.operators.lattice import MODES, MOST_NODES, Lattice, enough_nodes
from pipbench.methods.operators.spectral import Field, Transform
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Vector

NODES_IN_A_BATCH, LARGEST_BATCH = 5000, 16
FEWEST_STEPS = 500
SAMPLES = 32


@dataclass(frozen=True, kw_only=True)
class FnoSettings(OptimiserSettings, HoldingSettings):
    steps: int = setting(9000, 0, 1e8, help="The most steps of training", steps=True)
    learning_rate: float = like(OptimiserSettings, "learning_rate", 1e-2)
    weight_decay: float = like(OptimiserSettings, "weight_decay", 0.1)
    epochs: int = setting(300, 1, 1e8, help="The most passes over the labels", steps=True)
    width: int = setting(28, 1, 4096, help="Channels in each Fourier layer", search=2)
    layers: int = setting(6, 1, 64, help="Fourier layers")
    modes: tuple[int, ...] = setting(
        (0,), 0, 4096, help="Wavenumbers kept; one count, or one per axis; 0 picks by dimension"
    )
    nodes: tuple[int, ...] = setting(
        (0,), 0, 4096, help="Of the lattice; one count, or one per axis; 0 picks from the labels"
    )
    batch: int = setting(0, 0, 1e4, help="Labels in each step; 0 picks by the lattice's size")


class FourierNetwork(nn.Module):
    transform: Transform
    width: int
    layers: int
    outputs: int

    @nn.compact
    def __call__(self, field: Field) -> Field:
        places = field.shape[:-1]  # The dense layers' gradients are twice as quick on a matrix.
        rows = nn.Dense(self.width, name="lift")(field.reshape(-1, field.shape[-1]))
        shape = (math.prod(self.transform.shape), self.width, 2 * self.width)
        for number in range(self.layers):
            weights = self.param(f"modes{number}", nn.initializers.normal(0.1 / self.width), shape)
            waves = self.transform.convolved(rows.reshape(*places, -1), weights.astype(rows.dtype))
            local = nn.Dense(self.width, name=f"local{number}")(rows)
            rows = nn.gelu(local + waves.reshape(local.shape))
        rows = nn.gelu(nn.Dense(2 * self.width, name="widen")(rows))
        project = nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="project")
        return project(rows).reshape(*places, -1)


class FnoKernel(Kernel[Learned]):
    """From the lattice's `counts`, the `told` parameters, and `sizes` and `weights`."""

    uses_one_core = True

    def __init__(self, equation: Equation, settings: FnoSettings, learned: Learned) -> None:
        self.equation, self.learned, self.told = equation, learned, learned["told"]
        modes = per_axis("modes", settings.modes, equation)
        self.lattice = lattice = Lattice(equation, learned["counts"], modes)
        outputs = lattice.layers * len(equation.scored_names)
        self.network = FourierNetwork(
            Transform(lattice.circles), settings.width, settings.layers, outputs
        )

    @property
    def bytes_per_instance(self) -> float:
        return 16.0 * self.network.width * math.prod(self.lattice.shape)

    def init(self) -> Learned:
        return {name: self.learned[name] for name in ("sizes", "weights")}

    def compute(self, state: Learned, vector: Vector) -> Computed:
        inputs = self.inputs(state["sizes"], vector[None])
        return Computed(self.answers(state["sizes"], state["weights"], inputs)[0])

    def on_grid(self, state: Learned, solution: Scored) -> Scored:
        return solution

    def inputs(self, sizes: Learned, vectors: Array) -> tuple[jax.Array, jax.Array]:
        """The functions on the lattice, zero outside a region, and the parameters, all scaled."""
        functions = encoding.stacked_functions(self.equation, vectors, self.lattice.points)
        functions = (functions - sizes["centres"][None, None]) / sizes["spreads"][None, None]
        functions = jnp.where(self.lattice.is_inside[None, :, None], functions, 0.0)
        channels = self.lattice.layers * functions.shape[-1]
        return (
            functions.reshape(len(vectors), *self.lattice.shape, channels).astype("float32"),
            encoding.scaled_parameters(self.equation, self.told, vectors).astype("float32"),
        )

    def field(self, functions: jax.Array, parameters: jax.Array) -> Field:
        places = (*self.lattice.shape, len(parameters))
        landmarks = self.lattice.landmarks().astype("float32")[..., None, :]
        parts: list[Any] = [jnp.moveaxis(functions, 0, -2), parameters, landmarks]
        return jnp.concatenate([jnp.broadcast_to(p, (*places, p.shape[-1])) for p in parts], -1)

    def answers(
        self, sizes: Learned, weights: Weights, inputs: tuple[jax.Array, jax.Array]
    ) -> Annotated[jax.Array, "batch points*scored"]:
        values: Any = self.network.apply(weights, self.field(*inputs))
        return jnp.asarray(
            sizes["guess"][None] + sizes["scales"][None] * self.lattice.on_grid(values)
        )


def untrained(task: Task[FnoSettings]) -> Learned:
    """All that a kernel needs but its weights."""
    equation, labels = task.equation, supervised.flat_labels(task)
    functions = encoding.sampled_functions(equation, task.grid, SAMPLES)
    given = per_axis("nodes", task.settings.nodes, equation)
    chosen = enough_nodes(equation, task.labels[:SAMPLES], functions)
    guess = supervised.first_guess(labels)
    scored = len(equation.scored_names)
    scales = np.sqrt(np.mean((labels - guess).reshape(-1, scored) ** 2, axis=0))
    sizes = {
        "centres": functions.mean(axis=(0, 1)),
        "spreads": encoding.positive(functions.std(axis=(0, 1))),
        **supervised.in_float32({"guess": guess, "scales": np.tile(scales, len(task.grid))}),
    }
    counts = [max(2, own or usual) for own, usual in zip(given, chosen, strict=True)]
    return {"counts": np.array(counts), "told": encoding.told_parameters(equation), "sizes": sizes}


class Fno(Saveable):
    Settings = FnoSettings
    tuned = tuned_defaults("fno")
    handles = EVERY_KIND

    def learn(self, task: Task[FnoSettings]) -> Learned:
        settings, (task, held_back) = task.settings, task.settings.parts(task)
        learned, count = untrained(task), len(task.labels)
        kernel, sizes = FnoKernel(task.equation, settings, learned), learned["sizes"]
        usual = min(LARGEST_BATCH, round(NODES_IN_A_BATCH / math.prod(kernel.lattice.shape)) or 1)
        batch = min(count, settings.batch or usual)
        steps = min(settings.steps, max(FEWEST_STEPS, settings.epochs * count // batch))

        def rows_of(part: Task[FnoSettings]) -> Any:
            labels = supervised.flat_labels(part)
            known = supervised.in_float32((labels, np.linalg.norm(labels, axis=1)))
            return *known, encoding.in_blocks(partial(kernel.inputs, sizes), part.vectors)

        def errors(weights: Weights, rows: Any) -> jax.Array:
            labels, lengths, inputs = rows
            misses = kernel.answers(sizes, weights, inputs) - labels
            return supervised.relative_misses(misses, lengths)

        def loss(weights: Weights, key: jax.Array, rows: Any) -> jax.Array:
            chosen = supervised.picks(key, count, batch)
            return errors(weights, jax.tree.map(lambda array: array[chosen], rows)).mean()

        rows, (weights_key, batch_key) = rows_of(task), jax.random.split(task.key)
        field = jax.eval_shape(kernel.field, *(part[:1] for part in rows[-1]))
        weights = jax.jit(partial(kernel.network.lazy_init, field=field))(weights_key)
        task = replace(task, settings=replace(settings, steps=steps))
        judge = supervised.judge_on(held_back, rows_of, errors)
        weights = supervised.in_float32(weights)
        descent = task.settings.descent()
        return learned | {"weights": train(task, loss, weights, rows, batch_key, descent, judge)}

    def build(self, equation: Equation, settings: FnoSettings, learned: Learned) -> Solver:
        return GridSolver(FnoKernel(equation, settings, learned))

    def memory(self, equation: Equation, settings: FnoSettings, k: int) -> float:
        usual = MODES.get(len(equation.axes), 3)
        modes = math.prod(2 * (n or usual) for n in per_axis("modes", settings.modes, equation))
        nodes = max(MOST_NODES, math.prod(per_axis("nodes", settings.nodes, equation)))
        batch = max(settings.batch, supervised.MOST_HELD_BACK)
        return 32.0 * settings.layers * settings.width * (modes * settings.width + batch * nodes)
