"""PiL-PINN (Wong et al., section III-B): the body and both lambdas, trained through the solve.

Each step solves a few labelled instances from their equations alone, exactly as a new instance
would be solved, and descends on the error against their labels. It is unsuitable when
training must be quick and a solve is not: every step pays for several.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.automatic.method import HeadMethod
from pipbench.methods.automatic.search import AutomaticSettings, search
from pipbench.methods.automatic.training import trained_through_solves
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.head import Head, Lambdas
from pipbench.methods.numerics.labelled import label_errors
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.training import TrainingSettings, train
from pipbench.problems import Equation, SolveError

LAMBDA_PACE = 10.0
"""A lambda is exp(pace * weight), so that Adam can move it by decades."""


@dataclass(frozen=True, kw_only=True)
class PilSettings(AutomaticSettings, TrainingSettings):
    steps: int = like(TrainingSettings, "steps", 50)
    batch: int = setting(4, 1, 1e4, help="Labelled instances in each step")
    pde_weight: float = setting(
        0.1, 1e-12, 1e12, help="The starting value of lambda_PDE", search=10
    )
    ridge: float = setting(1e-16, 1e-40, 1e12, help="The starting value of lambda_PI")


def _lambdas(weights: Weights) -> Lambdas:
    return Lambdas(*jnp.exp(LAMBDA_PACE * weights["lambdas"]))


class Pil(HeadMethod):
    Settings = PilSettings
    tuned = tuned_defaults("pil")

    def learn_automatic(self, task: Task[PilSettings]) -> Learned:
        return trained_through_solves(task, search(task))

    def learn_by_hand(self, task: Task[PilSettings]) -> Learned:
        settings = task.settings
        body, head = Body.over(task.equation, settings), Head(task.equation, settings)
        body_key, batch_key = jax.random.split(task.key)

        def loss(weights: Weights, key: jax.Array, data: Any) -> jax.Array:
            picks = jax.random.permutation(key, len(task.labels))[: settings.batch]
            vectors, labels = (rows[picks] for rows in data)
            features = body.features(weights["body"])
            return label_errors(head, features, _lambdas(weights), vectors, labels, True).mean()

        start = np.log([settings.pde_weight, settings.ridge]) / LAMBDA_PACE
        weights = {"body": body.initial(body_key), "lambdas": start}
        try:
            weights = train(task, loss, weights, (task.vectors, task.labels), batch_key)
        except SolveError as error:
            if task.equation.nonlinear and settings.linearisation == "lagged":
                hint = (
                    "If the lagged solves are to blame, set linearisation=newton, "
                    "or leave `widths`, `spread` and `points` at 0."
                )
                raise SolveError(f"{error} {hint}") from error
            raise
        return {"body": weights["body"], "lambdas": _lambdas(weights)._asdict()}

    def memory_by_hand(self, equation: Equation, settings: PilSettings, k: int) -> float:
        solves = settings.solves if equation.nonlinear else 1
        kept = 1 if settings.fixes_operator(equation) else solves * min(settings.batch, k)
        return collocation_bytes(equation, settings, settings, kept)
