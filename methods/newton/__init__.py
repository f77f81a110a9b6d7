"""`pil-newton`, our own entry: the fastest closed-form head that we know how to build.

Offline, a wide sine body solves many unlabelled instances by Newton's method. Their heads span a
small space, and a few collocation rows are enough to pin a head down in it. Online, a polynomial
guesses the solution and that small system corrects it. An answer that the small system cannot
vouch for is solved again on the full head, or failed.

It is unsuitable where solutions span no small space, as with moving shocks or many parameters: it
is then no quicker than its full head.
"""

from typing import Any

from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.method import HeadMethod
from pipbench.methods.automatic.search import search
from pipbench.methods.classical.vouching import Quick, vouched_for
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.contract.solver import Learned, Solver
from pipbench.methods.contract.tables import tuned_defaults
from pipbench.methods.newton.checked import FullKernel, ReducedKernel
from pipbench.methods.newton.modes import with_modes
from pipbench.methods.newton.reduction import learn_reduction
from pipbench.methods.newton.settings import PilNewtonSettings
from pipbench.methods.newton.wide import WideBody, layer_centres
from pipbench.methods.numerics.memory import collocation_bytes
from pipbench.methods.numerics.structure import is_plain
from pipbench.problems import Equation

ON_FULL_HEAD = "solved again on the full head"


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
        learned: dict[str, Any] = {"centres": layer_centres(equation, task.labels)}
        wide = WideBody(equation, settings, learned["centres"])
        learned["body"] = wide.body.initial(task.key)
        if settings.samples and is_plain(equation):
            return learned | learn_reduction(wide, learned, task.seed)
        return learned

    def build_by_hand(
        self, equation: Equation, settings: PilNewtonSettings, learned: Learned
    ) -> Solver:
        wide = WideBody(equation, settings, learned["centres"])
        full = Compiled(FullKernel(wide, learned))
        solver: Quick = full
        if "modes" in learned:
            solver = Retrying(Compiled(ReducedKernel(wide, learned)), full, ON_FULL_HEAD)
        return vouched_for(
            [solver], equation, settings.largest_error, "raise `widths` and `points`"
        )

    def needs_labels(self, equation: Equation, settings: PilNewtonSettings) -> bool:
        return settings.is_automatic or any(settings.focus)

    def memory_by_hand(self, equation: Equation, settings: PilNewtonSettings, k: int) -> float:
        WideBody.check(equation, settings)
        snapshots = 32.0 * settings.samples * (settings.count(equation) + settings.samples)
        return collocation_bytes(equation, settings, settings) + snapshots
