"""The claims of Wong et al., arXiv:2604.21761."""

from statistics import geometric_mean

from bench.report.results import Results, error_of, is_ahead, listed, short
from bench.report.verdicts import Claim, judged
from pipbench.leaderboard.ranking.entries import Entry, error_ratio
from pipbench.leaderboard.render.units import seconds_text

BURGERS = ("burgers-sine", "burgers-family")
PROBLEMS = ("poisson", "helmholtz", *BURGERS)
METHODS = ("mlp", "mlp-pi2", "hydra-pi2", "pil")
STEPS = {
    ("mlp-pi2", "mlp"): ("poisson", *BURGERS),
    ("hydra-pi2", "mlp-pi2"): PROBLEMS,
    ("pil", "hydra-pi2"): PROBLEMS,
}
"""Each step of the order, on the problems that the paper's text does not except."""
GAINS = {"mlp": PROBLEMS, "pil": BURGERS}
NOT_CLAIMED = ("not claimed", "")
PAPERS_BEST_MLP = 0.1
"""The paper's text gives its MLP's errors as 0.1 to 1."""


def _with_baseline(miss: str, mlp: Entry) -> str:
    stronger = mlp.mean.value < PAPERS_BEST_MLP
    return miss + " (our MLP is more accurate than the paper's)" * stronger


def few_examples(results: Results) -> Claim:
    claim = Claim(
        "At least 10 times lower error than an MLP, from 2 to 4 examples",
        [*METHODS, "mlp over pil (95% interval)"],
    )
    for problem in PROBLEMS:
        for k in (e.last.k for e in results.ladder("pil", problem) if e.last.k <= 4):
            entries = [results.entry(method, problem, k) for method in METHODS]
            gain = error_ratio(entries[0], entries[-1])[0]
            met = gain.value >= 10 and is_ahead(entries[-1], entries[0])
            miss = "under 10" if gain.value < 10 else "not a clear difference"
            claim.add(
                f"{problem} at K = {k}",
                [*map(error_of, entries), "{} ({} to {})".format(*map(short, gain))],
                judged(problem, met, _with_baseline(miss, entries[0]), needs_pils_training=True),
            )
    return claim


def speed(results: Results) -> Claim:
    claim = Claim(
        "At least 100 times faster than a PINN from scratch",
        ["pinn", "pil", "Times faster", "pil's training", "Error of pinn", "Error of pil"],
    )
    for problem in PROBLEMS:
        pinn, pil = (results.entry(method, problem) for method in ("pinn", "pil"))
        slow, quick = results.times(pinn), results.times(pil)
        ratio, shared = slow.latency / quick.latency, pinn.errors.shape[1]
        cells = [seconds_text(slow.latency), seconds_text(quick.latency), short(ratio)]
        cells += [seconds_text(quick.fit), error_of(pinn), short(pil.errors[:, :shared].mean())]
        claim.add(problem, cells, judged(problem, ratio >= 100, "under 100"))
    return claim


def order(results: Results) -> Claim:
    claim = Claim(
        "The order of the four methods",
        ["Times lower error", "Clearly ahead at K", "Clearly behind at K"],
    )
    for (better, worse), claimed in STEPS.items():
        for problem in PROBLEMS:
            ladders = (results.ladder(method, problem) for method in (better, worse))
            pairs = list(zip(*ladders, strict=True))
            ahead = [str(a.last.k) for a, b in pairs if is_ahead(a, b)]
            behind = [str(a.last.k) for a, b in pairs if is_ahead(b, a)]
            gain = geometric_mean(b.mean.value / a.mean.value for a, b in pairs)
            miss = "it falls behind" if behind else "no clear difference"
            if all(entry.mean.value < entry.floor for pair in pairs for entry in pair):
                miss = "both are at rounding error"
            if worse == "mlp":
                miss = _with_baseline(miss, pairs[-1][1])
            met = gain > 1 and bool(ahead) and not behind
            verdict = judged(problem, met, miss, needs_pils_training=better == "pil")
            claim.add(
                f"{better} over {worse} on {problem}",
                [short(gain), listed(ahead), listed(behind)],
                verdict if problem in claimed else NOT_CLAIMED,
            )
    return claim


def more_examples(results: Results) -> Claim:
    claim = Claim(
        "More examples lower the error", ["K", "Error at the least K", "At the most", "Times lower"]
    )
    for method in METHODS:
        for problem in PROBLEMS:
            least, *_, most = results.ladder(method, problem)
            cells = [f"{least.last.k} to {most.last.k}", error_of(least), error_of(most)]
            met = is_ahead(most, least)
            verdict = judged(problem, met, "no clear gain", needs_pils_training=method == "pil")
            claim.add(
                f"{method} on {problem}",
                [*cells, short(least.mean.value / most.mean.value)],
                verdict if problem in GAINS.get(method, ()) else NOT_CLAIMED,
            )
    return claim
