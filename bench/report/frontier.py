"""The published runs on the frontier problems."""

from collections.abc import Callable

from bench.report.results import FRONTIER, Results, error_of, listed, short
from pipbench.leaderboard.ranking.cost import time_at
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING, seconds_text


def _table(results: Results, cell: Callable[[Entry], str]) -> str:
    standings = sorted(results.board.overall["full"]["frontier"], key=lambda one: one.score)
    rows = [["", *FRONTIER]]
    for standing in standings:
        entries = [standing.entries.get(problem) for problem in FRONTIER]
        name = next(iter(standing.entries.values())).name
        rows.append([name, *(cell(entry) if entry else "not run" for entry in entries)])
    return markdown_table(rows)


def errors(results: Results) -> str:
    def cell(entry: Entry) -> str:
        if entry.status != "ok":
            return error_of(entry)
        return f"{error_of(entry)} / {short(entry.out_of_range)}" + " ²" * entry.is_partial

    return _table(results, cell)


def times(results: Results) -> str:
    def cell(entry: Entry) -> str:
        own = entry.times(entry.last.hardware)
        if own is None or own.shared:
            return MISSING
        return f"{seconds_text(own.latency)} / {seconds_text(entry.last.seconds.training)}"

    return _table(results, cell)


def headline(results: Results) -> str:
    solvers = [results.entry("classical", problem) for problem in FRONTIER]
    latencies = [entry.last.seconds.latency for entry in solvers]

    def wins(measure: str) -> str:
        return listed(
            f"`{entry.name}` on `{problem}` ({short(gain)} times, at {error_of(entry)})"
            for problem in FRONTIER
            for _, entry in results.board.places["full"][problem]
            if not entry.is_classical and (gain := _gain(results, entry, measure)) >= 1.5
        )

    return (
        f"On the six frontier problems, `classical` reaches "
        f"{short(max(entry.mean.value for entry in solvers))} or better in "
        f"{seconds_text(min(latencies))} to {seconds_text(max(latencies))}. Of the timed methods "
        f"with an error under 0.1, those with at least 1.5 times its speed at that error, in "
        f"separate runs, are on one instance: {wins('latency')}; and in batches: {wins('batched')}."
    )


def _gain(results: Results, entry: Entry, measure: str) -> float:
    """0 where it has no time, or too large an error to be of use."""
    hardware = entry.last.hardware
    own = entry.times(hardware)
    if own is None or own.shared or own.error >= 0.1:
        return 0.0
    curve = results.board.classical_curve(entry.last.problem, hardware, measure)
    return (time_at(curve, own.error) or curve[-1].seconds) / getattr(own, measure)
