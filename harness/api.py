"""The Python interface: `fit` a solver to use, or `run` the whole benchmark job."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipbench.core.codec import to_plain
from pipbench.core.progress import tell
from pipbench.harness.running.devices import computing_on
from pipbench.harness.running.fitted import Fitted, make_task, train
from pipbench.harness.running.measure import measure
from pipbench.harness.running.plan import make_plan
from pipbench.harness.running.records import cautions
from pipbench.harness.running.saving import read_solver
from pipbench.harness.store.delivery import Destination
from pipbench.methods import Method, Saveable
from pipbench.problems import Problem


def fit(
    method: str | Method | type[Method],
    problem: str | Problem,
    k: int | None = None,
    seed: int = 0,
    *,
    noise: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    budget: str = "standard",
    device: str | None = None,
) -> Fitted:
    """Trains on K instances of the pool, by default all, and returns the solver. Logs nothing."""
    plan = make_plan(
        method,
        problem,
        k=k,
        seed=seed,
        noise=noise,
        settings=settings,
        budget=budget,
        device=device,
    )
    plan.check_applies()
    solver = train(plan, make_task(plan))
    solver.setup()
    return solver


def load(
    path: str | Path,
    *,
    method: str | Method | type[Method] | None = None,
    problem: str | Problem | None = None,
    device: str | None = None,
) -> Fitted:
    """A solver that `save` wrote. A file never loads code: pass a method or problem of your own."""
    plan, learned = read_solver(Path(path), method, problem, device)
    assert isinstance(plan.method, Saveable)
    with computing_on(plan.device):
        equation = plan.problem.equation.for_methods()
        solver = Fitted(plan, plan.method.build(equation, plan.settings, learned))
    solver.solver.learned = learned
    solver.setup()
    return solver


def run(
    method: str | Method | type[Method],
    problem: str | Problem,
    k: int | None = None,
    seed: int = 0,
    *,
    noise: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    budget: str = "standard",
    split: str = "test",
    device: str | None = None,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Does what `pipbench run` does, and returns the record, whose `status` may be `failed`."""
    plan = make_plan(
        method,
        problem,
        k=k,
        seed=seed,
        noise=noise,
        settings=settings,
        budget=budget,
        split=split,
        device=device,
    )
    destination = Destination(out)
    result = measure(plan)
    for caution in cautions(result.record):
        tell(caution)
    if not (receipt := destination.deliver(result, plan.references)).is_delivered:
        tell(receipt.text)
    return dict(to_plain(result.record))
