"""`pil-newton`, our own entry: the fastest closed-form head that we know how to build.

Offline, a wide sine body solves many unlabelled instances by Newton's method. Their heads span a
small space, and a few collocation rows are enough to pin a head down in it. Online, a polynomial
guesses the solution and that small system corrects it. An answer that the small system cannot
vouch for is solved again on the full head, or failed.

It is unsuitable where solutions span no small space, as with moving shocks or many parameters: it
is then no quicker than its full head. For periodic shocks, set `slabs`: see `slabs.py`.
"""

from typing import Any

from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.method import HeadMethod
from pipbench.methods.automatic.search import search
from pipbench.methods.classical.vouching import Quick, vouched_for
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.method import Task, tuned_defaults
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.newton.checked import FullKernel, ReducedKernel
from pipbench.methods.newton.modes import with_modes
from pipbench.methods.newton.reduction import learn_reduction
from pipbench.methods.newton.settings import PilNewtonSettings
from pipbench.methods.newton.slabs import SlabKernel
from pipbench.methods.newton.wide import WideBody, layer_centres
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.structure import is_evolution, is_periodic, is_plain
from pipbench.problems import Equation, InputError

ON_FULL_HEAD = "solved again on the full head"
ON_FINER_SLABS = "solved again on finer slabs"


class PilNewton(HeadMethod):
    Settings = PilNewtonSettings
    tuned = tuned_defaults("pil-newton")
    usual_widths = (512,)

    def learn_automatic(self, task: Task[PilNewtonSettings]) -> Learned:
        return with_modes(task, search(task))

    def build_automatic(
        self, equation: Equation, settings: PilNewtonSettings, learned: Learned
    ) -> Solver:
        full = {name: part for name, part in learned.items() if name != "modes"}
        forms = [learned, full] if "modes" in learned else [full]
        heads: list[Quick] = [Compiled(MarchingKernel(equation, settings, f)) for f in forms]
        return vouched_for(heads, equation, settings.largest_error, "raise `effort`")

    def learn_by_hand(self, task: Task[PilNewtonSettings]) -> Learned:
        equation, settings = task.equation, task.settings
        if settings.slabs:
            return {}
        learned: dict[str, Any] = {"centres": layer_centres(equation, task.labels)}
        wide = WideBody(equation, settings, learned["centres"])
        learned["body"] = wide.body.initial(task.key)
        if settings.samples and is_plain(equation):
            return learned | learn_reduction(wide, learned, task.seed)
        return learned

    def build_by_hand(
        self, equation: Equation, settings: PilNewtonSettings, learned: Learned
    ) -> Solver:
        solver: Quick
        if settings.slabs:
            points, slabs = settings.counts(equation)[0], settings.slabs
            first = Compiled(SlabKernel(equation, points, slabs, settings))
            finer = Compiled(SlabKernel(equation, 3 * points, 4 * slabs, settings))
            solver = Retrying(first, finer, ON_FINER_SLABS)
        else:
            wide = WideBody(equation, settings, learned["centres"])
            solver = full = Compiled(FullKernel(wide, learned))
            if "modes" in learned:
                solver = Retrying(Compiled(ReducedKernel(wide, learned)), full, ON_FULL_HEAD)
        advice = "raise `slabs` and `points`" if settings.slabs else "raise `widths` and `points`"
        return vouched_for([solver], equation, settings.largest_error, advice)

    def needs_labels(self, equation: Equation, settings: PilNewtonSettings) -> bool:
        return settings.is_automatic or (any(settings.focus) and not settings.slabs)

    def is_deterministic(self, settings: PilNewtonSettings) -> bool:
        return bool(settings.slabs)

    def memory_by_hand(self, equation: Equation, settings: PilNewtonSettings, k: int) -> float:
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
