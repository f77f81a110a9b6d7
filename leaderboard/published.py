"""The results that ship with pipbench, as summaries: whole records, but no predictions.

For each problem, `results/PROBLEM.jsonl` has one record to a line. `results/PROBLEM.npz` has what
the pictures need, in half precision: for some runs, the median and the worst instance.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pipbench.leaderboard.ranking.entries import PUBLISHED, PUBLISHED_MARK, Entry, Record
from pipbench.leaderboard.ranking.rules import Place, on_track, places
from pipbench.leaderboard.render.fields import shown_misses

FOLDER = Path(__file__).resolve().with_name("results")
MOST_SAMPLES = 16

Arrays = Mapping[str, Any]


def read_records(problem: str = "*") -> list[Record]:
    paths = sorted(FOLDER.glob(f"{problem}.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def read_arrays(record: Record) -> Arrays | None:
    """The arrays that `fields.ARRAYS` names, if this run is one of those that have pictures."""
    with np.load(FOLDER / f"{record['problem']}.npz") as stored:
        if f"shown.{record['id']}" not in stored:
            return None
        shown, scales, misses = (
            stored[f"{name}.{record['id']}"] for name in ("shown", "scales", "misses")
        )
        references = np.array([stored[f"reference.{row}"] for row in shown], dtype=float)
        return {
            "parameters": stored["parameters"][: len(record["instances"])],
            "shown": shown,
            "shown_predictions": references + scales * misses,
            "shown_references": references,
        }


def places_with(record: Record, track: str) -> list[Place]:
    """A run among the published entries of a track; empty if its problem's version has none."""
    runs: dict[str, list[Record]] = defaultdict(list)
    for other in sorted(read_records(record["problem"]), key=lambda other: other["created"]):
        if other["problem_version"] == record["problem_version"] and on_track(other, track):
            runs[other["method"] + PUBLISHED_MARK].append(other)
    entries = [Entry(label, tries) for label, tries in runs.items()]
    return places([Entry(record["method"], [record]), *entries]) if entries else []


def summary_of(record: Record) -> Record:
    """With fewer samples of time, and fewer digits wherever there are many numbers."""
    errors = record["error"]["per_instance"]
    samples = {
        name: _rounded(times[:: len(times) // MOST_SAMPLES + 1], 4)
        for name, times in record["samples"].items()
    }
    error = record["error"] | {"per_instance": errors and _rounded(errors, 8)}
    return record | {"origin": PUBLISHED, "error": error, "samples": samples}


def write_problem(
    problem: str, summaries: Iterable[Record], pictured: Iterable[tuple[Record, Arrays]]
) -> None:
    stored: dict[str, Any] = {"parameters": []}
    for record, arrays in pictured:
        shown, misses = arrays["shown"].astype(int), shown_misses(record, arrays)
        scales = np.maximum(np.abs(misses).max(axis=1, keepdims=True), 1e-300)
        own = {"shown": shown, "scales": scales, "misses": (misses / scales).astype("<f2")}
        stored |= {f"{name}.{record['id']}": array for name, array in own.items()}
        for row, reference in zip(shown, arrays["shown_references"], strict=True):
            stored[f"reference.{row}"] = reference.astype("<f2")
        stored["parameters"] = max(stored["parameters"], arrays["parameters"], key=len)
    lines = [json.dumps(summary, separators=(",", ":")) + "\n" for summary in summaries]
    (FOLDER / f"{problem}.jsonl").write_text("".join(lines), "utf-8")
    np.savez_compressed(FOLDER / f"{problem}.npz", **stored)


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
