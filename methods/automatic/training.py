"""Trains the automatic head's body through its solves."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.search import GOAL, Trial, tried, work_of
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics.body import Weights
from pipbench.methods.numerics.training import train
from pipbench.problems import SolveError

TRAINING_WORK = 5e11
SOLVES_IN_A_STEP = 4
"""What a gradient costs, beside the preconditioner."""


def trained_through_solves(task: Task[Any], start: Trial) -> Learned:
    """The trained body if it solves the labels better, and otherwise the one that it started as.

    The steps are as many as `steps` and `effort` both allow. At the search's goal there are none.
    """
    equation, settings = task.equation, task.settings
    kernel = MarchingKernel(equation, settings, start.learned)
    weights, rows = len(equation.unknowns) * kernel.layout.width, kernel.collocation.row_ends()[-1]
    step_work = SOLVES_IN_A_STEP * work_of(equation, kernel.layout, start) + 24 * weights**2 * rows
    steps = min(settings.steps, int(TRAINING_WORK * settings.effort / step_work))
    if start.error < GOAL or steps == 0:
        return start.learned

    def loss(body: Weights, key: jax.Array, data: Any) -> jax.Array:
        pick = jax.random.randint(key, (), 0, len(task.labels))
        vector, label = (rows[pick] for rows in data)
        misses = solved_with_gradient(kernel, body, vector) - label.ravel()
        return jnp.asarray(jnp.linalg.norm(misses) / jnp.linalg.norm(label))

    briefly = replace(task, settings=replace(settings, steps=steps))
    data, key = (task.vectors, task.labels), jax.random.split(task.key)[1]
    try:
        body = train(briefly, loss, start.learned["body"], data, key)
    except SolveError:
        return start.learned
    end = tried(task, start.learned | {"body": body})
    return end.learned if end.error < start.error else start.learned


def solved_with_gradient(kernel: MarchingKernel, body: Weights, vector: jax.Array) -> jax.Array:
    """The values on the grid. The iteration itself is not differentiated: one more Gauss-Newton
    step from where it ended, in each window, carries the implicit gradient."""
    state = kernel.state_of(jax.lax.stop_gradient(body))
    heads, features = kernel.march(state, vector).heads, kernel.body.features(body)
    tables = kernel.folded(kernel.tables_of(features), state.preconditioner, None)

    def again(before: jax.Array, inputs: Any) -> tuple[jax.Array, jax.Array]:
        number, head = inputs
        jet = kernel.collocation.jet(head, state.tables.basis.interior)
        window = kernel.window(tables, vector, number, before, jet)
        lower = kernel.window(state.tables, vector, number, head, jet).factor(jet)
        step = window.direction(window.sample(head), lower)[1]
        head += step - jax.lax.stop_gradient(step)
        return head, head

    heads = jax.lax.scan(again, heads[0], (jnp.arange(len(heads)), heads))[1]
    grid = kernel.equation.domain.grid
    return kernel.values(kernel.unfolded(state, heads), kernel.table(features, grid), grid)
