"""What `run` and `score` print when they finish."""

from collections import Counter
from typing import TYPE_CHECKING

import typer

from pipbench.core.codec import to_json
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.leaderboard.render.units import MISSING, bytes_text, error_text, seconds_text

if TYPE_CHECKING:
    from pipbench.harness.store.delivery import Receipt


def report(record: Record, receipt: "Receipt", as_json: bool) -> None:
    from pipbench.harness.running.records import cautions

    if as_json:
        typer.echo(to_json(record))
    else:
        _print_summary(record)
    for message in (*cautions(record), receipt.text):
        tell(message)
    if record.status == "ok" and record.split == "test" and not as_json:
        _print_rank(record)
    if record.status == "failed":
        tell(f"The run failed: {record.reason}")
    if record.status == "failed" or receipt.needs_attention:
        raise typer.Exit(1)


def _print_summary(record: Record) -> None:
    labels = f"K = {record.k}" if record.k else "no labels"
    labels += f", noise {record.noise:g}" if record.noise else ""
    marks = ", open-budget" if record.open_budget else ""
    typer.echo(
        f"{record.method} on {record.problem} ({labels}, seed {record.seed}, "
        f"{record.budget} budget): {record.status}{marks}"
    )
    if record.status == "not-applicable":
        typer.echo(record.reason)
    if not record.instances:
        return
    error, seconds = record.error, record.seconds
    errors = {
        "mean": error.mean,
        "median": error.median,
        "max": error.max,
        "off-grid mean": error.off_grid,
        "out-of-range mean": error.out_of_range,
    }
    times = {
        "fit": seconds.fit,
        "compile": seconds.compile,
        "setup": seconds.setup,
        "latency, per instance": seconds.latency,
        "batched, per instance": seconds.batched,
    }
    left = [(f"  {name}", error_text(value)) for name, value in errors.items()]
    right = [(f"  {name}", seconds_text(value)) for name, value in times.items()]
    header = ("Relative L2 error", "", "", "Time (shared)" if record.shared_device else "Time", "")
    typer.echo()
    common.print_table([header, *((*a, "", *b) for a, b in zip(left, right, strict=True))])

    solved = f"{len(record.instances)} of {record.statement.test} ({record.split})"
    facts = [("Instances", f"{solved}, {record.failed_instances} failed")]
    if error.per_unknown:
        pairs = zip(record.statement.unknowns, error.per_unknown, strict=True)
        facts.append(
            ("By unknown", ", ".join(f"{name} {error_text(mean)}" for name, mean in pairs))
        )
    notes = Counter(record.failures.values()) + Counter(record.remarks)
    facts += [("", f"{count}: {text}") for text, count in notes.most_common(5)]
    if record.hardware:
        facts.append(("Device", record.hardware))
    if memory := record.environment.memory:
        facts.append(
            ("GPU memory" if record.environment.gpu else "Peak memory", bytes_text(memory))
        )
    typer.echo()
    common.print_table(facts)


def _print_rank(record: Record) -> None:
    """Where the run stands among the published results. These are all on the test split."""
    from pipbench.leaderboard.published import places_with
    from pipbench.leaderboard.ranking.rules import FEW_SHOT, TRACKS, on_track

    track = "few-shot" if 0 < record.k <= FEW_SHOT else "full"
    places = [place for place in places_with(record, track) if place.entry.status == "ok"]
    if not places:
        return
    rows = [("Rank", "Method", "Mean error", "")]
    for rank, entry in places:
        notes = {
            "<- this run": not entry.is_published,
            "yardstick": rank is None,
            f"on {entry.errors.shape[1]} instances": entry.is_partial,
        }
        cells = (str(rank or MISSING), entry.label, error_text(entry.mean.value))
        rows.append((*cells, ", ".join(note for note, holds in notes.items() if holds)))
    typer.echo(f"\nPublished results on {record.problem}. {TRACKS[track]}:\n")
    common.print_table(rows)

    ranks = [rank for rank, _ in places if rank]
    own = next(rank for rank, entry in places if not entry.is_published)
    if own is None:
        typer.echo("\nThis run is a yardstick, and stands beside the ranking.")
        return
    where = f"{own} of {len(ranks)} by accuracy" + (", in a tie" if ranks.count(own) > 1 else "")
    if record.budget != "smoke" and on_track(record, track):
        typer.echo(f"\nThis run ranks {where}.")
    else:
        typer.echo(
            f"\nThis run would rank {where}. The leaderboard ranks no smoke run, and only default "
            f"settings with K = {FEW_SHOT} or the whole pool, and no noise."
        )
