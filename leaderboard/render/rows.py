"""A problem's table, once, as the page and every export show it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pipbench.core.privacy import without_paths
from pipbench.leaderboard.ranking.board import OWN, Board
from pipbench.leaderboard.ranking.cost import MEASURES, break_even
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.ranking.rules import Place
from pipbench.leaderboard.render.units import MISSING, bytes_text, error_text, seconds_text

Row = dict[str, Any]


def _count_text(value: float | None) -> str:
    return MISSING if value is None else "never" if value == math.inf else f"{value:,.0f}"


class Column(NamedTuple):
    key: str
    title: str
    text: Callable[[Any], str]
    measure: str | None = None
    """The one measure of time that the column belongs to, if any."""


COLUMNS = (
    Column("mean", "Mean error", error_text),
    Column("median", "Median", error_text),
    Column("worst", "Worst", error_text),
    Column("off_grid", "Off-grid", error_text),
    Column("out_of_range", "Out of range", error_text),
    Column("failures", "Failures", _count_text),
    Column("labels", "Labels", _count_text),
    Column("fit_seconds", "Training", seconds_text),
    Column("setup_seconds", "Set-up", seconds_text),
    Column("latency_seconds", "Latency", seconds_text),
    Column("batched_seconds", "Batched", seconds_text),
    Column("memory_bytes", "Memory", bytes_text),
    Column("break_even_latency", "Pays off after", _count_text, "latency"),
    Column("break_even_batched", "Pays off after", _count_text, "batched"),
)


def problem_rows(board: Board, track: str, problem: str, hardware: str | None) -> list[Row]:
    curves = {measure: board.classical_curve(problem, hardware, measure) for measure in MEASURES}
    row = board.places[track][problem]
    leader = row[0].entry if row and row[0].rank else None
    rows = []
    for place in row:
        entry, times = place.entry, place.entry.times(hardware)
        values = _accuracy(place, hardware) | {"marks": _marks(entry, leader, hardware)}
        if times and not times.shared:
            phases = ("fit", "setup", *MEASURES)
            values |= {f"{name}_seconds": getattr(times, name) for name in phases}
            values["memory_bytes"] = times.memory
            for measure, curve in curves.items() if not entry.is_classical else ():
                values[f"break_even_{measure}"] = break_even(times, measure, curve, entry.floor)
        rows.append(dict.fromkeys(["low", "high", *(column.key for column in COLUMNS)]) | values)
    return rows


def _accuracy(place: Place, hardware: str | None) -> Row:
    entry, last = place.entry, place.entry.last
    runs = (entry.is_published and entry.timed_runs(hardware)) or entry.runs
    row: Row = {
        "rank": place.rank,
        "method": entry.label,
        "family": entry.family,
        "origin": last.origin,
        "status": entry.status,
        "seeds": len(entry.runs),
        "reason": None if entry.status == "ok" else without_paths(last.reason or ""),
        "authors": last.authors,
        "notes": last.notes,
        "commands": [without_paths(run.command) for run in runs if run.command],
    }
    if entry.status != "ok":
        return row
    return row | {
        "mean": entry.mean.value,
        "low": entry.mean.low,
        "high": entry.mean.high,
        "median": float(np.median(entry.errors)),
        "worst": float(entry.errors.max()),
        "off_grid": entry.off_grid,
        "out_of_range": entry.out_of_range,
        "failures": entry.failures,
        "labels": last.k,
    }


def _marks(entry: Entry, leader: Entry | None, hardware: str | None) -> list[str]:
    marks = ["open budget"] if entry.is_open_budget else []
    if entry.is_outdated:
        marks.append("earlier code")
    if entry.status == "ok" and entry.is_partial:
        count = entry.errors.shape[1]
        marks.append(f"{count} of {entry.last.statement.test} instances")
        if leader:
            marks[-1] += (
                f"; on those, {leader.name} has {error_text(leader.errors[:, :count].mean())}"
            )
    if hardware and entry.status == "ok" and entry.hardware and hardware not in entry.hardware:
        marks.append("timed on other hardware")
    if entry.is_published and (timed := entry.timed_runs(hardware)):
        commit = timed[-1].environment.commit
        if commit and commit != entry.last.environment.commit:
            marks.append(f"timed at commit {commit[:7]}")
    if times := entry.times(hardware):
        marks += ["shared its device, so no times"] * times.shared
        marks += ["self-reported times"] * (
            times.self_reported and any((times.fit, times.latency, times.batched))
        )
    return marks


def cell_text(entry: Entry | None) -> str:
    """An entry in the overview."""
    if entry is None:
        return "not run"
    return {"ok": f"{entry.mean.value:.1e}", "failed": "failed", "not-applicable": "n/a"}[
        entry.status
    ]


def collection_title(name: str) -> str:
    special = {"papers": "The papers' problems", OWN: "Your own problems"}
    return special.get(name, f"The {name} problems")


def overall_table(board: Board, track: str, collection: str) -> list[list[str]]:
    """The overview as text, with its header."""
    problems = board.collections[collection]
    table = [["Rank", "Method", "Overall", *problems]]
    for standing in board.overall[track][collection]:
        is_open = any(entry.is_open_budget for entry in standing.entries.values())
        table.append(
            [
                str(standing.rank or MISSING),
                standing.label + " (open budget)" * is_open,
                f"{standing.score:.1e}",
                *(cell_text(standing.entries.get(problem)) for problem in problems),
            ]
        )
    return table
