"""What `run` and `score` print when they finish."""

from collections import Counter
from typing import Any

import typer

from pipbench.harness.cli import common
from pipbench.leaderboard.render.units import MISSING, bytes_text, error_text, seconds_text


def report(record: dict[str, Any], where: str, as_json: bool) -> None:
    if as_json:
        common.print_json(record)
    else:
        _print_summary(record)
    typer.echo(where, err=True)
    if record["status"] == "ok" and record["split"] == "test" and not as_json:
        _print_rank(record)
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


def _print_rank(record: dict[str, Any]) -> None:
    """Where the run stands among the published results. These are all on the test split."""
    from pipbench.leaderboard.published import places_with
    from pipbench.leaderboard.ranking.rules import FEW_SHOT, TRACKS, on_track

    track = "few-shot" if 0 < record["k"] <= FEW_SHOT else "full"
    places = [place for place in places_with(record, track) if place.entry.status == "ok"]
    if not places:
        return
    rows = [("Rank", "Method", "Mean error", "")]
    for rank, entry in places:
        notes = ["<- this run"] * (not entry.is_published) + ["yardstick"] * (rank is None)
        notes += [f"on {entry.errors.shape[1]} instances"] * entry.is_partial
        cells = (str(rank or MISSING), entry.label, error_text(entry.mean.value))
        rows.append((*cells, ", ".join(notes)))
    typer.echo(f"\nPublished results on {record['problem']}. {TRACKS[track]}:\n")
    common.print_table(rows)

    ranks = [rank for rank, _ in places if rank]
    own = next(rank for rank, entry in places if not entry.is_published)
    if own is None:
        typer.echo("\nThis run is a yardstick, and stands beside the ranking.")
        return
    where = f"{own} of {len(ranks)} by accuracy" + ", in a tie" * (ranks.count(own) > 1)
    if record["budget"] != "smoke" and on_track(record, track):
        typer.echo(f"\nThis run ranks {where}.")
    else:
        typer.echo(
            f"\nThis run would rank {where}. The leaderboard ranks no smoke run, and only default "
            f"settings with K = {FEW_SHOT} or the whole pool."
        )
