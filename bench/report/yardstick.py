"""`classical`'s ladder, its races in `yardstick.json`, and the checks of the references."""

import json
from pathlib import Path
from typing import Any

from bench.report.results import FRONTIER, PAPERS, Results, listed, short
from bench.targets import TARGETS
from pipbench.leaderboard.ranking.cost import MEASURES, Point, pareto, time_at
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING, seconds_text


def _kept(name: str) -> dict[str, Any]:
    return dict(json.loads(Path(__file__).parents[1].joinpath(name).read_text()))


def _curve(race: dict[str, Any], family: str, measure: str) -> list[Point]:
    column = 1 + list(MEASURES).index(measure)
    own = [row for label, row in race["timings"].items() if label.partition(":")[0] == family]
    return pareto(Point(row[column], row[0]) for row in own)


def _leads(race: dict[str, Any], family: str, measure: str) -> list[tuple[float, float]]:
    """How many times faster `classical` is than each of the family's settings that it can match:
    at equal error, and with its quickest setting that is at least as accurate."""
    ours = _curve(race, "classical", measure)
    return [
        (
            point.seconds / seconds,
            point.seconds / next(p.seconds for p in ours if p.error <= point.error),
        )
        for point in _curve(race, family, measure)
        if point.error <= TARGETS[0] and (seconds := time_at(ours, point.error))
    ]


def targets(results: Results) -> str:
    rows = [["", *map(short, TARGETS)]]
    for problem in PAPERS + FRONTIER:
        runs = {e.last.settings.get("target"): e.last for e in results.board.classical[problem]}
        cells = [
            f"{short(run.error.mean)}, {seconds_text(run.seconds.latency)}" if run else MISSING
            for run in map(runs.get, TARGETS)
        ]
        rows.append([problem, *cells])
    return markdown_table(rows)


def rivals(_: Results) -> str:
    races = _kept("yardstick.json")
    rows = [
        ["", "Rival", "Its errors", "Latency", "Batched", "Latency, by rung", "Batched, by rung"]
    ]
    for problem, race in races.items():
        errors = [point.error for point in _curve(race, race["rival"], "latency")]
        leads = [list(zip(*_leads(race, race["rival"], m), strict=True)) for m in MEASURES]
        cells = [
            f"{short(min(own[way]))} to {short(max(own[way]))}" for way in (0, 1) for own in leads
        ]
        rows.append([problem, race["rival"], f"{short(errors[0])} to {short(errors[-1])}", *cells])
    return f"{markdown_table(rows)}\nOn {listed(race['hardware'] for race in races.values())}.\n"


def _gain(method: str, measure: str) -> float:
    return 1 / _leads(_kept("yardstick.json")["burgers-sine"], method, measure)[0][0]


def learned(_: Results) -> str:
    timings = _kept("yardstick.json")["burgers-sine"]["timings"]
    rows = [["", "Error", "Latency", "Batched", "Times faster than classical: latency", "Batched"]]
    for method in (label for label in timings if ":" not in label):
        error, *seconds = timings[method]
        gains = [short(_gain(method, measure)) for measure in MEASURES]
        rows.append([method, short(error), *map(seconds_text, seconds), *gains])
    return markdown_table(rows)


def headline() -> str:
    alone, batched = (short(_gain("pil-newton", measure)) for measure in MEASURES)
    return (
        f"On `burgers-sine`, side by side at equal error, our own `pil-newton` has {alone} times "
        f"the speed of `classical` on one instance, and {batched} times in batches."
    )


def references(_: Results) -> str:
    rows = [["", "A finer run", "A second solver", "Which is"]]
    for problem, found in _kept("reference_accuracy.json").items():
        second = [short(found["second"]), found["solver"]] if "second" in found else [MISSING] * 2
        rows.append([problem, short(found["finer"]), *second])
    return markdown_table(rows)
