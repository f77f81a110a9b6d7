"""A control: the closed-form head on an untrained body. It shows what training adds.

The labels only choose the body's size and frequencies, and the lambdas. It is unsuitable for thin
layers and shocks, which smooth features that span the whole domain cannot follow.
"""

from dataclasses import dataclass
from typing import Literal

from pipbench.methods.automatic.method import HeadMethod
from pipbench.methods.automatic.search import AutomaticSettings, search
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.numerics.body import Body
from pipbench.methods.numerics.head import Head
from pipbench.methods.numerics.labelled import SearchSettings, search_lambdas, shared_body_errors


@dataclass(frozen=True, kw_only=True)
class RandomFeaturesSettings(AutomaticSettings, SearchSettings):
    linearisation: Literal["lagged", "newton"] = like(SearchSettings, "linearisation", "newton")
    pde_weights: tuple[float, ...] = like(SearchSettings, "pde_weights", (1e-2, 1.0))
    ridges: tuple[float, ...] = like(SearchSettings, "ridges", (1e-24, 1e-16, 1e-8))
    search_instances: int = like(SearchSettings, "search_instances", 8)
    scales: tuple[float, ...] = setting(
        (0.5, 1.0, 2.0), 1e-3, 1e3, help="The multiples of `spread` to search"
    )


class RandomFeatures(HeadMethod):
    Settings = RandomFeaturesSettings
    tuned = tuned_defaults("random-features")

    def learn_automatic(self, task: Task[RandomFeaturesSettings]) -> Learned:
        return search(task).learned

    def learn_by_hand(self, task: Task[RandomFeaturesSettings]) -> Learned:
        body, head = Body.over(task.equation, task.settings), Head(task.equation, task.settings)
        drawn = body.initial(task.key)["params"]
        bodies = [
            {"params": drawn | {"kernel0": scale * drawn["kernel0"]}}
            for scale in task.settings.scales
        ]
        return search_lambdas(task, shared_body_errors(head, body), bodies)
