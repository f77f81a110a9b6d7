"""`pil-newton`, our own entry: the fastest closed-form head that we know how to build.

Offline, a wide sine body solves many unlabelled instances by Newton's method. Their heads span a
small space, and a few collocation rows are enough to pin a head down in it. Online, a polynomial
guesses the solution and that small system corrects it. An answer that the small system cannot
vouch for is solved again on the full head, or failed.

Solutions with moving shocks span no small space. For those, set `slabs`: see `slabs.py`.
"""

from typing import Any

from pipbench.methods.contract.method import Saveable, Task, tuned_defaults
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.newton.checked import FullSolver, ReducedSolver
from pipbench.methods.newton.reduction import learn_reduction
from pipbench.methods.newton.settings import PilNewtonSettings
from pipbench.methods.newton.slabs import SlabSolver
from pipbench.methods.newton.wide import WideBody, layer_centres
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.structure import is_evolution, is_periodic
from pipbench.problems import Equation, InputError

ON_FULL_HEAD = "solved again on the full head"
ON_FINER_SLABS = "solved again on finer slabs"


class PilNewton(Saveable):
    Settings = PilNewtonSettings
    tuned = tuned_defaults("pil-newton")

    def learn(self, task: Task[PilNewtonSettings]) -> Learned:
        equation, settings = task.equation, task.settings
        if settings.slabs:
            return {}
        learned: dict[str, Any] = {"centres": layer_centres(equation, task.labels)}
        wide = WideBody(equation, settings, learned["centres"])
        learned["body"] = wide.body.initial(task.key)
        return learned | learn_reduction(wide, learned, task.seed) if settings.samples else learned

    def build(self, equation: Equation, settings: PilNewtonSettings, learned: Learned) -> Solver:
        if settings.slabs:
            points, slabs = settings.counts(equation)[0], settings.slabs
            finer = SlabSolver(equation, 3 * points, 4 * slabs, settings)
            return Retrying(SlabSolver(equation, points, slabs, settings), finer, ON_FINER_SLABS)
        wide = WideBody(equation, settings, learned["centres"])
        if not settings.samples:
            return FullSolver(wide, learned)
        return Retrying(ReducedSolver(wide, learned), FullSolver(wide, learned), ON_FULL_HEAD)

    def needs_labels(self, equation: Equation, settings: PilNewtonSettings) -> bool:
        return any(settings.focus) and not settings.slabs

    def is_deterministic(self, settings: PilNewtonSettings) -> bool:
        return bool(settings.slabs)

    def memory(self, equation: Equation, settings: PilNewtonSettings, k: int) -> float:
        if not settings.slabs:
            WideBody.check(equation, settings)
            snapshots = 32.0 * settings.samples * (settings.count(equation) + settings.samples)
            return collocation_bytes(equation, settings, settings) + snapshots
        if not (is_evolution(equation) and is_periodic(equation) and settings.slabs >= 6):
            raise InputError(
                "Setting 'slabs' needs at least 6, and an equation in u_t that is periodic on "
                "one axis, with constant coefficients."
            )
        return 2000.0 * settings.slabs * settings.counts(equation)[0]
