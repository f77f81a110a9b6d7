"""A method with a closed-form head, which is automatic unless its settings give it a size."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.search import MOST_WEIGHTS, AutomaticSettings
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.numerics.body import BodySettings
from pipbench.methods.numerics.head_kernels import head_kernel
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.problems.statement.equation import Equation

SLOW_WORK = 2e10
"""Beyond so many operations an instance takes about a second, and only a few are scored."""


class HeadMethod(Saveable):
    """Each `_by_hand` method is given settings with every size filled in."""

    handles = EVERY_KIND
    usual_widths: ClassVar[tuple[int, ...]] = BodySettings.widths

    @abstractmethod
    def learn_automatic(self, task: Task[Any]) -> Learned: ...

    @abstractmethod
    def learn_by_hand(self, task: Task[Any]) -> Learned: ...

    def build_automatic(self, equation: Equation, settings: Any, learned: Learned) -> Solver:
        return Compiled(MarchingKernel(equation, settings, learned))

    def build_by_hand(self, equation: Equation, settings: Any, learned: Learned) -> Solver:
        return Compiled(head_kernel(equation, settings, learned))

    def memory_by_hand(self, equation: Equation, settings: Any, k: int) -> float:
        return collocation_bytes(equation, settings, settings)

    def learn(self, task: Task[AutomaticSettings]) -> Learned:
        if task.settings.is_automatic:
            return self.learn_automatic(task)
        return self.learn_by_hand(replace(task, settings=task.settings.by_hand(self.usual_widths)))

    def is_slow(self, equation: Equation, settings: Any, learned: Learned) -> bool:
        return bool(learned.get("work", 0) > SLOW_WORK)

    def build(self, equation: Equation, settings: AutomaticSettings, learned: Learned) -> Solver:
        if settings.is_automatic:
            return self.build_automatic(equation, settings, learned)
        return self.build_by_hand(equation, settings.by_hand(self.usual_widths), learned)

    def memory(self, equation: Equation, settings: AutomaticSettings, k: int) -> float:
        if settings.is_automatic:
            return float(500 * MOST_WEIGHTS**2 * settings.effort ** (2 / 3))
        return self.memory_by_hand(equation, settings.by_hand(self.usual_widths), k)
