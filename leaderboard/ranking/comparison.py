"""Two sets of stored runs, side by side on each problem that both ran."""

import math
from collections.abc import Sequence
from typing import Any

from pipbench.core.errors import InputError
from pipbench.core.identity import setup_of
from pipbench.core.record import Record
from pipbench.leaderboard.ranking import verdicts
from pipbench.leaderboard.ranking.entries import Entry, error_ratio
from pipbench.leaderboard.ranking.labels import entries_of
from pipbench.leaderboard.render.markup import Table
from pipbench.leaderboard.render.units import MISSING, error_text

LEAST_SAMPLES = 8
STORED_THRESHOLDS = verdicts.Thresholds(time=1.5)
"""Stored runs were timed at different moments, so their times need a wider margin."""


def compare_records(
    first: Sequence[Record], second: Sequence[Record], like_with_like: bool = False
) -> dict[str, Any]:
    """Ratios are B over A, and verdicts are on B: A is the baseline.

    If a side holds several methods, each meets only itself. Unless `like_with_like`, two lone
    entries meet whatever their budget and K. A published entry counts only where its side has no
    other, and is not missed if the other side lacks it.
    """
    ours, theirs = _entries(first), _entries(second)
    several = any(len({record.method for record in side}) > 1 for side in (first, second))
    own = [[entry for entry in side if not entry.is_published] for side in (ours, theirs)]
    lone = own[0] + own[1] if len(own[0]) == len(own[1]) == 1 and not like_with_like else []
    pairs = [
        (a, b)
        for a in ours
        for b in theirs
        if _comparable(a, b, [a, b] == lone) and not (several and a.last.method != b.last.method)
    ]
    rows: list[dict[str, Any]]
    rows = [_row(a, b) | {"method": a.last.method if several else None} for a, b in pairs]
    timed = {str(n): logs for n, (a, b) in enumerate(pairs) if (logs := _log_ratios(a, b, rows[n]))}
    for number, judgement in verdicts.judge_times(timed, STORED_THRESHOLDS).items():
        rows[int(number)]["time_verdict"] = judgement.verdict
    for row in rows:
        # A slow solver leaves too few samples for a test, so its ratio alone decides.
        if row["latency_ratio"] and row["time_verdict"] is None:
            slower = row["latency_ratio"] > STORED_THRESHOLDS.time
            row["time_verdict"] = verdicts.REGRESSION if slower else verdicts.NO_CHANGE
        row["regression"] = verdicts.REGRESSION in (row["error_gate"], row["time_verdict"])
    return {
        "rows": rows,
        "only_a": _unmatched(ours, [a for a, _ in pairs]),
        "only_b": _unmatched(theirs, [b for _, b in pairs]),
    }


def _unmatched(entries: list[Entry], matched: list[Entry]) -> list[str]:
    return [_name(entry) for entry in entries if not (entry in matched or entry.is_published)]


def _entries(records: Sequence[Record]) -> list[Entry]:
    """For each problem and K, the default settings or, failing those, the last variant."""
    entries = entries_of(records)
    labels = {
        (e.last.method, e.label.removesuffix(" [long]")) for e in entries if not e.is_published
    }
    if len(labels) > len(dict(labels)):
        names = ", ".join(sorted(label for method, label in labels if label != method))
        raise InputError(f"One side holds different methods of one name: {names}. Keep one.")
    entries.sort(key=lambda e: (not e.is_published, not e.last.overrides, e.last.created))
    chosen = {setup_of(entry.last)._replace(overrides=""): entry for entry in entries}
    return [chosen[setup] for setup in sorted(chosen, key=lambda setup: (*setup[1:], setup.method))]


def _comparable(a: Entry, b: Entry, alone: bool) -> bool:
    """An entry without labels meets every K."""
    one, other = a.last, b.last
    scored_on = {(run.problem, run.problem_version, run.split) for run in (one, other)}
    if len(scored_on) > 1 or (a.status, b.status) == ("not-applicable", "ok"):
        return False
    if a.is_published and one.id == other.id:
        return False
    same_labels = (one.k, one.noise) == (other.k, other.noise) or 0 in (one.k, other.k)
    return alone or (one.budget == other.budget and same_labels)


def _name(entry: Entry) -> str:
    last = entry.last
    details = [f"K = {last.k}"] if last.k else []
    details += [f"noise {last.noise:g}"] if last.noise else []
    details.append(f"version {last.problem_version}")
    usual = ("test", "standard", "ok")
    details += [word for word in (last.split, last.budget, entry.status) if word not in usual]
    return f"{last.method} on {last.problem} ({', '.join(details)})"


def _row(a: Entry, b: Entry) -> dict[str, Any]:
    count = min(a.errors.shape[1], b.errors.shape[1])
    means = [float(entry.errors[:, :count].mean()) for entry in (a, b)]
    ratio, verdict = error_ratio(b, a)
    gate = verdicts.judge_error(means[0], means[1], a.floor, STORED_THRESHOLDS)
    if a.status == "ok" != b.status:
        gate = verdicts.REGRESSION
    notes = [
        f"{side} {entry.status}" for side, entry in (("A", a), ("B", b)) if entry.status != "ok"
    ]
    if count < a.last.statement.test:
        notes.append(f"on the {count} instances that both cover")
    if all(len(entry.runs) == 1 for entry in (a, b)) and any(e.last.seed_matters for e in (a, b)):
        notes.append("one seed")
    if a.is_published or b.is_published:
        sides = [side for side, entry in (("A", a), ("B", b)) if entry.is_published]
        notes.append(f"{' and '.join(sides)} published")
    for side, entry in (("A", a), ("B", b)):
        notes += [f"{side} has changed settings"] * bool(entry.last.overrides)
        notes += [f"{side} has noise {entry.last.noise:g}"] if entry.last.noise else []
        notes += [f"{side} is open-budget"] * entry.is_open_budget
    return {
        "problem": a.last.problem,
        "problem_version": a.last.problem_version,
        "budget": [a.last.budget, b.last.budget],
        "k": [a.last.k, b.last.k],
        "noise": [a.last.noise, b.last.noise],
        "origin": [a.last.origin, b.last.origin],
        "seeds": [len(a.runs), len(b.runs)],
        "instances": count,
        "error_a": means[0],
        "error_b": means[1],
        "out_of_range": [a.out_of_range, b.out_of_range],
        "ratio": ratio.value,
        "interval": [ratio.low, ratio.high],
        "verdict": verdict,
        "error_gate": gate,
        **_times(a, b, notes),
        "time_verdict": None,
        "notes": notes,
    }


def _times(a: Entry, b: Entry, notes: list[str]) -> dict[str, Any]:
    why = "times not compared: " + ("unlike hardware" if a.hardware and b.hardware else "missing")
    for hardware in sorted(a.hardware & b.hardware):
        old, new = a.times(hardware), b.times(hardware)
        if not (old and new and old.latency and new.latency):
            why = "times not compared: missing"
        elif old.shared or new.shared:
            why = "times not compared: a device was shared"
        else:
            notes += ["self-reported times"] * (old.self_reported or new.self_reported)
            batched = new.batched / old.batched if new.batched and old.batched else None
            return {
                "hardware": hardware,
                "latency_ratio": new.latency / old.latency,
                "batched_ratio": batched,
            }
    notes.append(why)
    return dict.fromkeys(("hardware", "latency_ratio", "batched_ratio"))


def _log_ratios(a: Entry, b: Entry, row: dict[str, Any]) -> list[float]:
    if row["hardware"] is None:
        return []
    old, new = (
        [t for run in entry.timed_runs(row["hardware"]) for t in run.samples.latency if t]
        for entry in (a, b)
    )
    logs = [math.log(after / before) for before, after in zip(old, new, strict=False)]
    return logs if len(logs) >= LEAST_SAMPLES else []


def comparison_table(comparison: dict[str, Any]) -> Table:
    table = [
        ["Problem", "K", "A", "B", "B / A", "95% interval", "B is", "Latency", "Batched", "Notes"]
    ]
    for row in comparison["rows"]:
        budgets = [budget for budget in dict.fromkeys(row["budget"]) if budget != "standard"]
        table.append(
            [
                " on ".join(filter(None, [row["method"], row["problem"]])),
                ", ".join(str(k) for k in dict.fromkeys(row["k"]) if k) or MISSING,
                error_text(row["error_a"]),
                error_text(row["error_b"]),
                f"{row['ratio']:.3g}",
                "{:.3g} to {:.3g}".format(*row["interval"]),
                row["verdict"],
                *(
                    MISSING if row[key] is None else f"×{row[key]:.3g}"
                    for key in ("latency_ratio", "batched_ratio")
                ),
                "; ".join([*budgets, *row["notes"]]),
            ]
        )
    return table
