"""`pipbench run`."""

from typing import Annotated

import typer

from pipbench.harness.cli import common
from pipbench.harness.cli.report import report


def run(
    method: common.MethodOption,
    problem: common.ProblemOption,
    k: common.KOption = None,
    seed: common.SeedOption = 0,
    noise: common.NoiseOption = 0.0,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting; see `list settings`."),
    ] = None,
    budget: common.BudgetOption = "standard",
    split: Annotated[str, typer.Option(help="test, or validation for tuning.")] = "test",
    device: common.DeviceOption = None,
    out: common.OutOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Train a method, solve the unseen instances, and log the errors and times."""
    from pipbench.harness.running.measure import measure
    from pipbench.harness.running.plan import make_plan
    from pipbench.harness.store.delivery import Destination

    with common.stdout_reserved():
        plan = make_plan(
            method,
            problem,
            k=k,
            seed=seed,
            noise=noise,
            settings=common.assignments(settings or []),
            budget=budget,
            split=split,
            device=device,
        )
        destination = Destination(out)
        result = measure(plan)
        receipt = destination.deliver(result, plan.references)
    report(result.record, receipt, as_json)
