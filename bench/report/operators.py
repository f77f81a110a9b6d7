"""The operator networks: against the labels' mean, with and without physics, and against peers."""

import json
from pathlib import Path

from bench.report.controls import against
from bench.report.results import FRONTIER, PAPERS, Results, error_of, is_ahead, listed, short
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.ranking.rules import FEW_SHOT
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import seconds_text

BENCH = Path(__file__).parents[1]
PROBLEMS = (*PAPERS, *FRONTIER)
DATA_DRIVEN = ("interpolation", "mlp", "deeponet", "fno")


def against_the_mean(results: Results) -> str:
    means, rows, behind = json.loads((BENCH / "label_means.json").read_text()), [], []
    for problem in PROBLEMS:
        errors = {method: results.entry(method, problem).mean.value for method in DATA_DRIVEN}
        best = min(errors, key=errors.__getitem__)
        rows.append([problem, f"{means[problem]:.3f}", best, short(means[problem] / errors[best])])
        behind += [
            f"`{method}` on `{problem}` ({error:.3f})"
            for method, error in errors.items()
            if error > means[problem]
        ]
    header = ["", "Error of the labels' mean", "The best without physics", "Times lower error"]
    return f"{markdown_table([header, *rows])}\nWorse than that mean: {listed(behind)}.\n"


def headline(results: Results) -> str:
    fno, deeponet = (
        listed(f"{error_of(results.entry(method, p))} on `{p}`" for p in problems)
        for method, problems in (("fno", ("darcy", "vorticity")), ("deeponet", ("cavity",)))
    )
    return (
        f"Of the operator networks, `fno` reaches {fno}, and `deeponet` {deeponet}. With K = "
        f"{FEW_SHOT}, the residual makes a DeepONet clearly better on {_wins(results)} of "
        f"{len(PROBLEMS)} problems."
    )


def _pairs(results: Results) -> list[tuple[Entry, Entry]]:
    """On each problem, a DeepONet with few labels, without the residual and with it."""
    return [
        (results.entry("deeponet", p, FEW_SHOT), results.entry("pi-deeponet", p, FEW_SHOT))
        for p in PROBLEMS
    ]


def _wins(results: Results) -> int:
    return sum(is_ahead(informed, plain) for plain, informed in _pairs(results))


def few_labels(results: Results) -> str:
    rows = [[a.last.problem, error_of(a), against(a, b)] for a, b in _pairs(results)]
    return markdown_table([["", "deeponet", "pi-deeponet"], *rows])


def peers(results: Results) -> str:
    found = json.loads((BENCH / "operators.json").read_text())
    rows = [["", "", "Error", "Training", "Latency", "Batched"]]
    for problem, race in found["races"].items():
        for name, own in race.items():
            times = (seconds_text(own[phase]) for phase in ("training", "latency", "batched"))
            rows.append([problem, name, short(own["error"]), *times])
    return f"{markdown_table(rows)}\nOn {found['hardware']}.\n"
