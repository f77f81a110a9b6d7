"""MLP+[Pi]^2 (Wong et al., section II-B): a closed-form head on the MLP's last hidden layer.

The parameters are among the MLP's inputs, so the features and their factorisation are new for
every instance. It is unsuitable where that one narrow layer cannot hold the solution, as over a
long time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import jax

from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Status, first_failure
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.settings import like
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body, Weights
from pipbench.methods.numerics.head import Head, Lambdas
from pipbench.methods.numerics.head_kernels import ADVICE
from pipbench.methods.numerics.labelled import SearchSettings, label_errors, search_lambdas
from pipbench.methods.numerics.memory import body_bytes, collocation_bytes
from pipbench.methods.pi_pinn.mlp import (
    MlpKernel,
    MlpSettings,
    MlpSolution,
    instance_features,
    mlp_body,
    train_mlp,
)
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Vector

SLOW_WORK = 2e9
"""A system's small factorisations take about half a second for so many operations."""


@dataclass(frozen=True, kw_only=True)
class MlpPi2Settings(MlpSettings, SearchSettings):
    optimiser: Literal["soap", "adam"] = like(MlpSettings, "optimiser", "adam")
    held_back: float = like(MlpSettings, "held_back", 0.0)


class MlpPi2Kernel(MlpKernel):
    def __init__(self, head: Head, body: Body, weights: Weights, lambdas: Lambdas) -> None:
        super().__init__(head.equation, body, weights)
        self.head, self.lambdas = head, lambdas

    @property
    def bytes_per_instance(self) -> float:
        return super().bytes_per_instance + 2 * self.head.solve_bytes(self.body.size)

    @property
    def advice(self) -> Mapping[Status, str]:
        return ADVICE

    def compute(self, state: Weights, vector: Vector) -> Computed:
        basis = self.head.collocation.basis(instance_features(self.body, state, vector))
        linear_solve = self.head.linear_solve(basis, self.lambdas)
        head, settled = self.head.solve(linear_solve, basis.interior, vector)
        return Computed(MlpSolution(vector, head), first_failure((settled, Status.UNSETTLED)))


class MlpPi2(Saveable):
    Settings = MlpPi2Settings
    tuned = tuned_defaults("mlp-pi2")
    handles = EVERY_KIND

    def learn(self, task: Task[MlpPi2Settings]) -> Learned:
        body, head = mlp_body(task.equation, task.settings), Head(task.equation, task.settings)
        weights = train_mlp(task, body)

        @jax.jit
        def errors(weights: Weights, lambdas: Lambdas, vectors: Array, labels: Array) -> Any:
            def one(pair: Any) -> jax.Array:
                features = instance_features(body, weights, pair[0])
                return label_errors(head, features, lambdas, pair[0][None], pair[1][None])[0]

            return jax.lax.map(one, (vectors, labels))

        return search_lambdas(task, errors, [weights])

    def is_slow(self, equation: Equation, settings: MlpPi2Settings, learned: Learned) -> bool:
        solves = settings.solves if equation.nonlinear else 1
        one = 2 * len(equation.unknowns) ** 3 * settings.widths[-1] ** 2 * settings.count(equation)
        return equation.is_system and solves * one > SLOW_WORK

    def build(self, equation: Equation, settings: MlpPi2Settings, learned: Learned) -> Solver:
        head, lambdas = Head(equation, settings), Lambdas(**learned["lambdas"])
        return Compiled(MlpPi2Kernel(head, mlp_body(equation, settings), learned["body"], lambdas))

    def memory(self, equation: Equation, settings: MlpPi2Settings, k: int) -> float:
        training = body_bytes(equation, settings, settings.batch)
        return max(training, collocation_bytes(equation, settings, settings))
