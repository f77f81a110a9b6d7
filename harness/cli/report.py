"""What `run` and `score` print when they finish."""

from collections import Counter
from typing import Any

import typer

from pipbench.harness.cli import common
from pipbench.leaderboard.units import bytes_text, error_text, seconds_text


def report(record: dict[str, Any], where: str, as_json: bool) -> None:
    if as_json:
        common.print_json(record)
    else:
        _print_summary(record)
    typer.echo(where, err=True)
    if record["status"] == "failed":
        typer.echo(f"The run failed: {record['reason']}", err=True)
        raise typer.Exit(1)


def _print_summary(record: dict[str, Any]) -> None:
    labels = f"K = {record['k']}" if record["k"] else "no labels"
    typer.echo(
        f"{record['method']} on {record['problem']} ({labels}, seed {record['seed']}, "
        f"{record['budget']} budget): {record['status']}"
    )
    if record["status"] == "not-applicable":
        typer.echo(record["reason"])
    if not record["instances"]:
        return
    error, seconds = record["error"], record["seconds"]
    solved = f"{len(record['instances'])} of {record['statement']['test']} ({record['split']})"
    left = [("Relative L2 error", "")]
    left += [(f"  {name}", error_text(error[name])) for name in ("mean", "median", "max")]
    left += [("  off-grid mean", error_text(error["off_grid"])), ("", "")]
    right = [("Time", "")]
    right += [(f"  {name}", seconds_text(seconds[name])) for name in ("fit", "compile", "setup")]
    right += [
        (f"  {name}, per instance", seconds_text(seconds[name])) for name in ("latency", "batched")
    ]
    typer.echo()
    common.print_table([(*a, "", *b) for a, b in zip(left, right, strict=True)])
    facts = [("Instances", f"{solved}, {record['failed_instances']} failed")]
    notes = Counter(record["failures"].values()) + Counter(record["remarks"])
    facts += [("", f"{count}: {text}") for text, count in notes.most_common(5)]
    if record["device"]:
        facts.append(("Device", record["hardware"]))
    if memory := record["environment"].get("peak_memory_bytes"):
        facts.append(("Peak memory", bytes_text(memory)))
    typer.echo()
    common.print_table(facts)
