"""The claims of Rao and Protopapas, arXiv:2605.01634."""

from itertools import pairwise
from statistics import fmean

from bench.report.results import Results, error_of, is_ahead, short
from bench.report.verdicts import NOT_COMPARABLE, REPRODUCED, Claim, judged
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.render.units import MISSING, seconds_text

PROBLEMS = ("ode1", "ode2", "reaction-diffusion")
NOTEBOOK_MSE, NOTEBOOK_SECONDS, NOTEBOOK_DESCENT_SECONDS = 7.12e-5, 0.098, 222.0
"""For reaction-diffusion, in the authors' notebook (ryqherry/Cheby-PINNs, commit ceb1a29)."""
NOISE = 2
"""Once another limit is reached, an error may wander by this factor."""


def descent(results: Results) -> Claim:
    claim = Claim(
        "Chebyshev transfer is faster than a gradient-descent head, and no less accurate",
        ["Error of cheb-otl", "Of gd-head", "Latency of cheb-otl", "Of gd-head", "Times faster"],
    )
    for problem in PROBLEMS:
        series, adam = (results.entry(method, problem) for method in ("cheb-otl", "gd-head"))
        quick, slow = results.times(series).latency, results.times(adam).latency
        cells = [error_of(series), error_of(adam), seconds_text(quick), seconds_text(slow)]
        met = slow > 2 * quick and not is_ahead(adam, series)
        claim.add(problem, [*cells, short(slow / quick)], judged(problem, met, "it is not both"))
    return claim


def notebook(results: Results) -> Claim:
    claim = Claim("The figures in the authors' notebook", ["Theirs", "Ours"])
    problem = "reaction-diffusion"
    series, adam = (results.entry(method, problem) for method in ("cheb-otl", "gd-head"))
    mse = fmean(run.error.mse for run in series.runs)
    cells = [short(NOTEBOOK_MSE), short(mse)]
    claim.add("mean squared error", cells, judged(problem, mse <= NOTEBOOK_MSE, "ours is higher"))
    theirs = NOTEBOOK_DESCENT_SECONDS / NOTEBOOK_SECONDS
    ours = results.times(adam).latency / results.times(series).latency
    unlike = (NOT_COMPARABLE, "their baseline recomputes its features at every step")
    verdict = (REPRODUCED, "") if ours >= theirs else unlike
    claim.add("gain in speed", [short(theirs), short(ours)], verdict)
    return claim


def _dependence(results: Results, setting: str) -> Claim:
    curves: dict[str, dict[int, Entry]] = {}
    for problem in PROBLEMS:
        entries = [e for e in results.entries("cheb-otl", problem) if setting in e.last.overrides]
        entries.append(results.entry("cheb-otl", problem))
        curves[problem] = {entry.last.settings[setting]: entry for entry in entries}
    values = sorted({value for curve in curves.values() for value in curve})
    claim = Claim(f"The error falls with the {setting}", list(map(str, values)))
    for problem, curve in curves.items():
        errors = [max(curve[value].mean.value, curve[value].floor) for value in sorted(curve)]
        steady = all(after <= NOISE * before for before, after in pairwise(errors))
        miss = "it falls less than tenfold" if steady else "it rises again"
        cells = [error_of(curve[value]) if value in curve else MISSING for value in values]
        claim.add(problem, cells, judged(problem, steady and errors[0] >= 10 * errors[-1], miss))
    return claim


def degree(results: Results) -> Claim:
    return _dependence(results, "degree")


def order(results: Results) -> Claim:
    return _dependence(results, "order")


def interval(results: Results) -> Claim:
    claim = Claim(
        "The surrogate's interval decides the error",
        ["Default", "Too narrow", "Its error", "With our refit", "Wider", "Its error"],
    )
    for problem in PROBLEMS:
        fixed = [e for e in results.entries("cheb-otl", problem) if "refit" in e.last.overrides]
        narrow, wide = sorted(fixed, key=lambda entry: _ends(entry)[1] - _ends(entry)[0])
        default = results.entry("cheb-otl", problem)
        refitted = results.entry("cheb-otl", problem, interval=_ends(narrow))
        cells = [error_of(default), _text(narrow), error_of(narrow), error_of(refitted)]
        met = is_ahead(default, narrow) and is_ahead(default, wide)
        verdict = judged(problem, met, "one of the two does no clear harm")
        claim.add(problem, [*cells, _text(wide), error_of(wide)], verdict)
    return claim


def _ends(entry: Entry) -> list[float]:
    return list(entry.last.overrides["interval"])


def _text(entry: Entry) -> str:
    return "{:g} to {:g}".format(*_ends(entry))
