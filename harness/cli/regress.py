"""`pipbench regress`, and the gate that it shares with pipbench's own benchmarks."""

import json
import math
import os
import sys
from collections import Counter
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipbench.core.errors import InputError, StoreError
from pipbench.core.files import replacing, writable
from pipbench.core.history import Benchmark, Checkpoint
from pipbench.core.progress import tell
from pipbench.harness.cli import common
from pipbench.leaderboard.render.markup import markdown_table, markdown_text
from pipbench.methods.contract.settings import number

if TYPE_CHECKING:
    from pipbench.harness.gate.rounds import Command
    from pipbench.harness.gate.trees import Tree
    from pipbench.leaderboard.ranking.gate import Outcome
    from pipbench.leaderboard.ranking.verdicts import Thresholds

BaseArgument = Annotated[str, typer.Argument(help="The git revision to compare against.")]
SummaryOption = Annotated[Path | None, typer.Option(help="Write a Markdown summary here.")]
TimeOption = Annotated[float, typer.Option(help="The least ratio of times that matters.")]
ErrorOption = Annotated[float, typer.Option(help="The least ratio of errors that matters.")]


def regress(
    base: BaseArgument,
    method: common.MethodOption,
    problem: common.ProblemOption,
    k: common.KOption = None,
    seed: common.SeedOption = 0,
    budget: common.BudgetOption = "standard",
    device: common.DeviceOption = None,
    gate_fit: Annotated[
        bool,
        typer.Option("--fit/--no-fit", help="Gate training time too; it trains five more times."),
    ] = True,
    summary: SummaryOption = None,
    time_threshold: TimeOption = 1.1,
    error_threshold: ErrorOption = 2.0,
) -> None:
    """Exit 1 if a method is slower or less accurate in the working tree than at a git revision."""
    from pipbench.harness.gate import server
    from pipbench.harness.gate.trees import git
    from pipbench.harness.running.plan import make_plan

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The card is for the two sides.
    options: dict[str, Any] = {"k": k, "seed": seed, "budget": budget, "device": device}
    root = Path(git("rev-parse", "--show-toplevel")).resolve()
    with common.stdout_reserved():
        plan = make_plan(method, problem, **options)
    if plan.objection:
        raise InputError(f"Cannot compare, since it does not apply: {plan.objection}")

    def in_tree(spec: str, tree: "Tree") -> str:
        file, _, name = spec.rpartition(":")
        path = Path(file).expanduser().resolve()
        inside = file.endswith(".py") and path.is_relative_to(root)
        return f"{tree.root / path.relative_to(root)}:{name}" if inside else spec

    def command(tree: "Tree") -> list[str]:
        specs = [in_tree(spec, tree) for spec in (method, problem)]
        return [
            sys.executable,
            "-P",
            server.__file__,
            *specs,
            json.dumps(options),
            *["fit"] * gate_fit,
        ]

    prefix = f"{plan.method.name} on {plan.problem.name}, "
    run_gate(base, command, summary, time_threshold, error_threshold, prefix, plan.device)


def run_gate(
    base: str,
    command: "Command",
    summary: Path | None,
    time_threshold: float,
    error_threshold: float,
    prefix: str = "",
    device: Any = None,
    waived: Collection[str] = (),
) -> None:
    from pipbench.harness.gate.rounds import measure_both
    from pipbench.harness.gate.trees import trees
    from pipbench.leaderboard.ranking.gate import FAILING, decide, gate_table
    from pipbench.leaderboard.ranking.verdicts import Thresholds

    thresholds = Thresholds(
        number("--time-threshold", time_threshold, 1.01, 1e6, whole=False),
        number("--error-threshold", error_threshold, 1.01, 1e12, whole=False),
    )
    if summary:
        writable(summary.parent)
    with trees(base) as pair:
        outcomes = decide(partial(measure_both, pair, command), thresholds)
    if not outcomes:
        raise InputError("Cannot compare: no benchmark was selected.")
    verdicts = {outcome.name: outcome.verdict(thresholds) for outcome in outcomes}
    failed = any(verdict in FAILING and name not in waived for name, verdict in verdicts.items())
    tally = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts.values()).items())
    lines = [f"The gate {'fails' if failed else 'passes'}: {tally}."]
    lines += [f"Waived: {', '.join(waived)}."] * bool(waived)
    for side, tree in enumerate(pair):
        proof = {
            k: v for outcome in outcomes for k, v in outcome.sides[side].get("proof", {}).items()
        }
        imported = ", ".join(f"{file} ({digest})" for file, digest in proof.items()) or "nothing"
        lines.append(f"The {tree.name}, {tree.commit}, imported its own {imported}.")
    table = gate_table(outcomes, thresholds)
    common.print_table(table)
    typer.echo("\n" + "\n".join(lines))
    if summary:
        headline, *rest = map(markdown_text, lines)
        with replacing(summary) as file:
            file.write(
                "\n\n".join([f"### {headline}", markdown_table(table), *rest]).encode() + b"\n"
            )
    _log_history(pair, outcomes, thresholds, prefix, device)
    raise typer.Exit(int(failed))


def _log_history(
    pair: "tuple[Tree, Tree]",
    outcomes: "list[Outcome]",
    thresholds: "Thresholds",
    prefix: str,
    device: Any,
) -> None:
    from pipbench.harness.running.devices import find_device
    from pipbench.harness.running.environment import hardware_name
    from pipbench.harness.store.delivery import open_store
    from pipbench.leaderboard.ranking.gate import seconds_of

    hardware = hardware_name(device or find_device(None))
    try:
        store = open_store()
        for side, tree in enumerate(pair):
            benchmarks = [
                Benchmark(
                    name=prefix + outcome.name,
                    seconds=seconds_of(found),
                    error=found["error"] if math.isfinite(found.get("error", math.nan)) else None,
                    regressed=outcome.regressed(thresholds) if tree is pair[1] else [],
                )
                for outcome in outcomes
                if (found := outcome.sides[side]) and "crash" not in found
            ]
            store.log_history(
                Checkpoint(commit=tree.commit, hardware=hardware, benchmarks=benchmarks)
            )
    except StoreError as error:
        tell(f"{error} This comparison is not in the history.")
