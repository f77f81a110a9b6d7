"""What the papers did not ask: whether training, physics and learning itself are needed."""

from bench.report import chebyshev, pi_pinn
from bench.report.results import PAPERS, Results, error_of, is_ahead, listed, short
from pipbench.leaderboard.ranking.cost import MEASURES, time_at
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.ranking.rules import FEW_SHOT
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING, seconds_text

SMOOTH = tuple(problem for problem in PAPERS if "burgers" not in problem)
"""Where `classical` and the papers' methods were timed on the same hardware."""
USEFUL_ERROR = 0.2
"""A method with more error than this is not counted as a rival to the classical solver."""


def against(entry: Entry, control: Entry) -> str:
    """The control's error, and how it stands to the entry."""
    word = "worse" if is_ahead(entry, control) else "better" if is_ahead(control, entry) else "tie"
    return f"{error_of(control)}, {word}"


def training(results: Results) -> str:
    rows = [["", "Trained", "The same body, untrained", "random-features"]]
    helped = []
    for method, problems, ablated in (
        ("pil", PAPERS, pi_pinn.PROBLEMS),
        ("cheb-otl", chebyshev.PROBLEMS, chebyshev.PROBLEMS),
    ):
        for problem in problems:
            trained, bare = results.entry(method, problem), MISSING
            if problem in ablated:
                untrained = results.entry(method, problem, steps=0)
                bare = against(trained, untrained)
                helped += [f"`{method}` on `{problem}`"] * is_ahead(trained, untrained)
            random = against(trained, results.entry("random-features", problem))
            rows.append([f"{method} on {problem}", error_of(trained), bare, random])
    return (
        f"{markdown_table(rows)}\nTraining clearly improves the body only for: {listed(helped)}.\n"
    )


def physics(results: Results) -> str:
    tracks = {f"K = {FEW_SHOT}": FEW_SHOT, "whole pool": None}
    header = [f"{method}, {track}" for track in tracks for method in ("pil", "interpolation")]
    rows = [["", *header, "Off the grid: pil", "interpolation"]]
    close = []
    for problem in PAPERS:
        cells = []
        for track, k in tracks.items():
            pil, control = (
                results.entry(method, problem, k) for method in ("pil", "interpolation")
            )
            cells += [error_of(pil), against(pil, control)]
            close += [f"`{problem}` ({track})"] * (not is_ahead(pil, control))
        rows.append([problem, *cells, short(pil.off_grid), short(control.off_grid)])
    return f"{markdown_table(rows)}\nPhysics clearly wins everywhere but: {listed(close)}.\n"


def slowdown(results: Results, entry: Entry, measure: str) -> float:
    """An entry's time over `classical`'s at equal error, or at the nearest end of its curve."""
    curve = results.board.classical_curve(entry.last.problem, results.hardware, measure)
    times = results.times(entry)
    seconds = time_at(curve, max(times.error, entry.floor)) or curve[-1].seconds
    return float(getattr(times, measure) / seconds)


def closest_rival(results: Results, problem: str, measure: str) -> Entry:
    """The papers' method that does best against `classical`, on the whole pool."""
    entries = [entry for _, entry in results.board.places["full"][problem]]
    timed = [e for e in entries if e.family == "paper" and e.times(results.hardware)]
    rivals = [entry for entry in timed if entry.mean.value < USEFUL_ERROR]
    return min(rivals, key=lambda entry: slowdown(results, entry, measure))


def classical(results: Results) -> str:
    header = [f"{who}, {how}" for who in ("Closest paper's", "pil-newton") for how in MEASURES]
    rows = [["", "Error of classical", "Its latency", *header]]
    for problem in SMOOTH:
        solver, ours = (results.entry(method, problem) for method in ("classical", "pil-newton"))
        cells = [error_of(solver), seconds_text(results.times(solver).latency)]
        for measure in MEASURES:
            rival = closest_rival(results, problem, measure)
            cells.append(f"{short(slowdown(results, rival, measure))} ({rival.name})")
        rows.append([problem, *cells, *(short(slowdown(results, ours, m)) for m in MEASURES)])
    return markdown_table(rows)
