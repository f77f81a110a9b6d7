"""The outcomes that `bench.gallery` kept."""

import json
from typing import Any

from bench.gallery import METHODS, OUTCOMES
from bench.report.results import Results, short
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING

TARGETS = {"classical": 1e-5, "random-features": 1e-3, "pil": 1e-3, "pil-newton": 1e-3}
TOLERANCES = {"classical": 1e-4, "pil-newton": 1e-3, "cheb-otl": 1e-3}
MOST_SECONDS = 120


def outcomes(_: Results) -> str:
    every = json.loads(OUTCOMES.read_text())
    rows = [["", *METHODS]]
    for title, is_held_out in (("Used in development", False), ("Held out", True)):
        own = {name: row for name, row in every.items() if row["held_out"] == is_held_out}
        rows.append([f"{title}:", *(_tally(m, [row[m] for row in own.values()]) for m in METHODS)])
        rows += [[name, *(_cell(row[method]) for method in METHODS)] for name, row in own.items()]
    worst = [_promise(method, [row[method] for row in every.values()]) for method in TOLERANCES]
    return f"{markdown_table(rows)}\n{''.join(worst)}"


def _promise(method: str, found: list[dict[str, Any]]) -> str:
    worst = max(one.get("worst_accepted", 0) for one in found)
    kept = f"the worst answer that it accepted has {short(worst)}" if worst else "it accepted none"
    return f"- `{method}` promises {short(TOLERANCES[method])}, and {kept}.\n"


def _tally(method: str, found: list[dict[str, Any]]) -> str:
    if method not in TARGETS:
        return ""
    met = sum(f.get("mean", 1) <= TARGETS[method] and f["seconds"] <= MOST_SECONDS for f in found)
    return f"{met} of {len(found)} at {short(TARGETS[method])}"


def _cell(found: dict[str, Any]) -> str:
    if found["status"] != "ok":
        return "failed" if found["status"] == "failed" else MISSING
    outcome = f"fails {found['failed']} of 8" if found["failed"] else short(found["mean"])
    return f"{outcome}, {found['seconds']} s"
