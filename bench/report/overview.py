"""The published results as a whole: rankings, times, failures, verdicts and headline figures."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable

from bench.report import chebyshev, controls, frontier, gpu, operators, pi_pinn, yardstick
from bench.report.results import PAPERS, Results, error_of, is_ahead, listed, short
from bench.report.verdicts import REPRODUCED, VERDICTS, Claim
from pipbench.leaderboard.ranking.cost import MEASURES
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING, bytes_text, seconds_text
from pipbench.methods.contract.settings import as_text
from pipbench.methods.registry import METHODS

CLEAR_GAIN = 1.5
"""Between runs timed apart, a smaller ratio may be noise."""
CLAIMS: dict[str, Callable[[Results], Claim]] = {
    "few-examples": pi_pinn.few_examples,
    "speed": pi_pinn.speed,
    "method-order": pi_pinn.order,
    "more-examples": pi_pinn.more_examples,
    "descent": chebyshev.descent,
    "notebook": chebyshev.notebook,
    "degree": chebyshev.degree,
    "series-order": chebyshev.order,
    "interval": chebyshev.interval,
}


def provenance(results: Results) -> str:
    records = [record for record in results.records if not record.environment.gpu]
    counts = Counter(record.status for record in records)
    places = [record.environment for record in records if record.environment.versions]
    facts = {
        "Runs": ", ".join(f"{counts[s]} {s}" for s in ("ok", "failed", "not-applicable")),
        "Hardware": listed(record.hardware for record in records),
        "Software": listed(
            "Python {python}, JAX {jax}, SciPy {scipy}".format(**place.versions) for place in places
        ),
        "Variables": listed(f"{k}={v}" for place in places for k, v in place.variables.items()),
        "Commit": listed(place.commit[:10] for place in places),
    }
    return markdown_table([["", ""], *map(list, facts.items())])


def ranking(results: Results, track: str) -> str:
    rows = [["Rank", "Method", "Overall", *PAPERS]]
    for rank, _, score, entries in results.board.overall[track]["papers"]:
        row = [entries[problem] for problem in PAPERS]
        cells = [error_of(e) + " ¹" * (len(e.runs) == 1 and e.last.seed_matters) for e in row]
        rows.append([str(rank or MISSING), row[0].name, short(score), *cells])
    return markdown_table(rows)


def times(results: Results, name: str) -> str:
    rows = [["", *PAPERS]]
    for method in METHODS.built_in:
        found = [results.entry(method, p).times(results.hardware) for p in PAPERS]
        if any(found):
            rows.append([method, *(seconds_text(each and getattr(each, name)) for each in found)])
    return markdown_table(rows)


def failures(results: Results) -> str:
    rows = [["Entry", "Failed instances, over its seeds", "The most common cause"]]
    for problem, entries in results.board.entries.items():
        for entry in sorted(entries, key=lambda e: (e.name, e.last.k, str(e.last.overrides))):
            if entry.status == "not-applicable" or not entry.failures:
                continue
            details = [f"K = {entry.last.k}"] * bool(entry.last.k)
            details += [f"{k}={as_text(v)}" for k, v in entry.last.overrides.items()]
            causes = Counter(
                cause for run in entry.runs for cause in run.failures.values() or [run.reason]
            )
            del causes[None]
            name = ", ".join([f"{entry.name} on {problem}", *details])
            rows.append(
                [name, f"{entry.failures} of {entry.errors.size}", *dict(causes.most_common(1))]
            )
    return markdown_table(rows)


def verdicts(results: Results) -> str:
    rows = [["Claim", *(verdict.capitalize() for verdict in VERDICTS)]]
    for claim in (build(results) for build in CLAIMS.values()):
        rows.append([claim.title, *("; ".join(claim.cases(v)) or MISSING for v in VERDICTS)])
    return markdown_table(rows)


def headline(results: Results) -> str:
    pil = results.entry("pil", "helmholtz")
    cost, claims = results.times(pil), {name: build(results) for name, build in CLAIMS.items()}
    leaders = [s.entries["poisson"].name for s in results.board.overall["full"]["papers"][:3]]
    tally = Counter(check.verdict for claim in claims.values() for check in claim.checks)
    few, speed = claims["few-examples"], claims["speed"]

    def where(holds: Callable[[str], bool]) -> list[str]:
        return list(filter(holds, PAPERS))

    def ahead(one: str, other: str) -> str:
        return _names(where(lambda p: is_ahead(results.entry(one, p), results.entry(other, p))))

    beaten = [
        problem
        for problem in controls.SMOOTH
        for m in MEASURES
        if controls.slowdown(results, controls.closest_rival(results, problem, m), m)
        <= 1 / CLEAR_GAIN
    ]
    bullets = [
        f"`pil` on `helmholtz` trains for {seconds_text(cost.fit)} in {bytes_text(cost.memory)}, "
        f"then solves an instance in {seconds_text(cost.latency)}, to a mean relative error of "
        f"{error_of(pil)}. {gpu.main_job(results)}",
        f"Over the papers' seven problems, the most accurate are {_names(leaders)}, in that order. "
        "`classical`, whose error is a dial, is not ranked.",
        f"Of our checks of the papers' claims, {_counts(tally)}. With two to four examples, `pil` "
        f"has at most a tenth of an MLP's error in {len(few.cases(REPRODUCED))} of "
        f"{len(few.checks)} cases. It is at least 100 times faster than a PINN on "
        f"{len(speed.cases(REPRODUCED))} of {len(speed.checks)} problems.",
        "The controls often win. Untrained random features are clearly more accurate than `pil` on "
        f"{ahead('random-features', 'pil')}, and clearly less only on "
        f"{ahead('pil', 'random-features')}. Interpolation, with no physics, beats `pil` on "
        f"{ahead('interpolation', 'pil')}.",
        f"Of the five problems without shocks, those on which a paper's method is at least "
        f"{CLEAR_GAIN} times as fast as `classical`, at equal error: {_names(beaten)}.",
        yardstick.headline(),
        operators.headline(results),
        frontier.headline(results),
    ]
    return "".join(
        textwrap.fill(
            bullet, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        + "\n"
        for bullet in bullets
    )


def _names(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def _counts(tally: Counter[str]) -> str:
    return "{} are {}, {} {} and {} {}".format(*(x for v in VERDICTS for x in (tally[v], v)))
