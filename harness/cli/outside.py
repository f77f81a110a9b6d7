"""`pipbench export` and `score`, for methods that run outside pipbench."""

from pathlib import Path
from typing import Annotated

import typer

from pipbench.core.record import Seconds
from pipbench.harness.cli import common
from pipbench.harness.cli.report import report
from pipbench.problems.registry import get_problem


def export(
    problem: common.ProblemOption,
    output: common.OutputOption,
    k: common.KOption = None,
    seed: common.SeedOption = 0,
    noise: common.NoiseOption = 0.0,
) -> None:
    """Write a task as .npz or .mat, without its test labels, to solve in another language."""
    from pipbench.harness.exchange.tasks import export_task
    from pipbench.harness.running.plan import checked_k, checked_noise, checked_seed

    common.check_output(output)
    with common.stdout_reserved():
        posed = get_problem(problem)
        k = checked_k(posed, k)
        export_task(posed, k, checked_seed(seed), checked_noise(noise, k), output)
    each = (len(posed.grid), *posed.equation.value_shape)
    text = f"Wrote {output}. Predict an array of shape {(posed.test_size, *each)}"
    if beyond := len(posed.instances("out-of-range")):
        text += f" and, to be scored out of range too, one of shape {(beyond, *each)}"
    typer.echo(f"{text}.")


def score(
    file: Annotated[Path, typer.Argument(help=".npy, or .npz or .mat with `predictions`.")],
    problem: common.ProblemOption,
    name: Annotated[str, typer.Option(help="The name to rank them under.")],
    k: common.KOption = None,
    seed: common.SeedOption = 0,
    noise: common.NoiseOption = 0.0,
    off_grid: Annotated[Path | None, typer.Option(help="Values at the midpoints.")] = None,
    out_of_range: Annotated[
        Path | None, typer.Option(help="Predictions for the out-of-range instances.")
    ] = None,
    fit_seconds: Annotated[float | None, typer.Option(help="Training time.")] = None,
    latency_seconds: Annotated[float | None, typer.Option(help="Time for one instance.")] = None,
    batched_seconds: Annotated[float | None, typer.Option(help="Per instance, batched.")] = None,
    hardware: Annotated[str | None, typer.Option(help="What those times were taken on.")] = None,
    out: common.OutOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Score and log predictions for an exported task. Give the export's --k, --seed and --noise."""
    from pipbench.harness.exchange.predictions import score_predictions
    from pipbench.harness.running.plan import checked_k, checked_noise, checked_seed
    from pipbench.harness.running.references import References
    from pipbench.harness.store.delivery import Destination

    with common.stdout_reserved():
        references = References(posed := get_problem(problem))
        k = checked_k(posed, k)
        result = score_predictions(
            file,
            references,
            name,
            k,
            checked_seed(seed),
            noise=checked_noise(noise, k),
            off_grid_path=off_grid,
            out_of_range_path=out_of_range,
            seconds=Seconds(fit=fit_seconds, latency=latency_seconds, batched=batched_seconds),
            hardware=hardware,
        )
        receipt = Destination(out).deliver(result, references)
    report(result.record, receipt, as_json)
