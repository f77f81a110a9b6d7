"""The results that ship with pipbench, as summaries: whole records, but no predictions.

For each problem, `results/PROBLEM.jsonl` has one record to a line. `results/PROBLEM.npz` has what
the pictures need, in half precision: for some runs, the median and the worst instance.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipbench.core.codec import to_json
from pipbench.core.migrations import read_record
from pipbench.core.pictures import shown_misses
from pipbench.core.privacy import for_publication
from pipbench.core.record import Record, Samples
from pipbench.core.result_file import Arrays, Result
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.ranking.labels import entries_of
from pipbench.leaderboard.ranking.rules import Place, on_track, places

FOLDER = Path(__file__).resolve().with_name("results")
MOST_SAMPLES = 16


def read_records(problem: str = "*") -> list[Record]:
    return [run for path in sorted(FOLDER.glob(f"{problem}.jsonl")) for run in records_in(path)]


def records_in(path: Path) -> list[Record]:
    return [read_record(json.loads(line), path) for line in path.read_text("utf-8").splitlines()]


def read_arrays(record: Record) -> Arrays | None:
    """The arrays that `PICTURE_ARRAYS` names, if this run is one of those that have pictures."""
    with np.load(FOLDER / f"{record.problem}.npz") as stored:
        if f"shown.{record.id}" not in stored:
            return None
        shown, scales, misses = (
            stored[f"{name}.{record.id}"] for name in ("shown", "scales", "misses")
        )
        references = np.array([stored[f"reference.{row}"] for row in shown], dtype=float)
        return {
            "parameters": stored["parameters"][: len(record.instances)],
            "shown": shown,
            "shown_predictions": references + scales * misses,
            "shown_references": references,
        }


def places_with(record: Record, track: str) -> list[Place]:
    """A run among the published entries of a track; empty if its problem's version has none."""
    entries = entries_of(
        other
        for other in read_records(record.problem)
        if other.problem_version == record.problem_version
        and other.budget in ("standard", record.budget)
        and on_track(other, track)
    )
    return places([Entry(record.method, [record]), *entries]) if entries else []


def summary_of(record: Record) -> Record:
    """With fewer samples of time, and fewer digits wherever there are many numbers."""
    errors, few = record.error.per_instance, record.samples.thinned(MOST_SAMPLES)
    return replace(
        for_publication(record),
        origin="published",
        error=replace(record.error, per_instance=errors and _rounded(errors, 8)),
        samples=Samples(latency=_rounded(few.latency, 4), batched=_rounded(few.batched, 4)),
    )


def write_problem(problem: str, summaries: Iterable[Record], pictured: Iterable[Result]) -> None:
    stored: dict[str, Any] = {"parameters": []}
    for result in pictured:
        record, arrays = result
        shown, misses = arrays["shown"].astype(int), shown_misses(result)
        scales = np.maximum(np.abs(misses).max(axis=1, keepdims=True), 1e-300)
        own = {"shown": shown, "scales": scales, "misses": (misses / scales).astype("<f2")}
        stored |= {f"{name}.{record.id}": array for name, array in own.items()}
        for row, reference in zip(shown, arrays["shown_references"], strict=True):
            stored[f"reference.{row}"] = reference.astype("<f2")
        stored["parameters"] = max(stored["parameters"], arrays["parameters"], key=len)
    lines = [to_json(summary) + "\n" for summary in summaries]
    (FOLDER / f"{problem}.jsonl").write_text("".join(lines), "utf-8")
    np.savez_compressed(FOLDER / f"{problem}.npz", **stored)


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
