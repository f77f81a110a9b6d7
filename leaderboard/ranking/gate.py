"""From the gate's measurements to its verdicts and its report."""

import math
from collections.abc import Callable, Collection
from statistics import median
from typing import Any, NamedTuple

from pipbench.leaderboard.ranking.entries import FLOOR
from pipbench.leaderboard.ranking.verdicts import (
    IMPROVEMENT,
    NO_CHANGE,
    REGRESSION,
    TOO_NOISY,
    Judgement,
    Thresholds,
    judge_error,
    judge_times,
)
from pipbench.leaderboard.render.markup import Table
from pipbench.leaderboard.render.units import MISSING, error_text, seconds_text

Findings = dict[str, Any]
Measure = Callable[[Collection[str] | None], dict[str, list[Findings | None]]]
"""Measures the named benchmarks, or all, on the base and the working tree, in fresh processes."""

MOST_PASSES = 3
VANISHED, CRASHED, NOT_COMPARABLE, NEW = "vanished", "crashed", "cannot compare", "new"
FAILING = (REGRESSION, VANISHED, CRASHED, NOT_COMPARABLE)


class Outcome(NamedTuple):
    name: str
    old: Findings | None
    new: Findings | None
    time: Judgement | None

    @property
    def sides(self) -> tuple[Findings, Findings]:
        return self.old or {}, self.new or {}

    @property
    def trouble(self) -> tuple[str, str] | None:
        if self.new is None:
            return VANISHED, "it was removed or renamed"
        if "crash" in self.new:
            return CRASHED, self.new["crash"]
        if self.old is None:
            return NEW, "the base does not have it"
        if "crash" in self.old:
            return NOT_COMPARABLE, f"the base crashed: {self.old['crash']}"
        if self.old.get("version") != self.new.get("version"):
            return NOT_COMPARABLE, "the problem's version changed"
        if "error" in self.old and "error" not in self.new:
            return NOT_COMPARABLE, "it no longer records its error"
        return None

    def error_verdict(self, thresholds: Thresholds) -> str | None:
        if self.trouble or not (self.old and self.new and "error" in self.old):
            return None
        floor = max(FLOOR, self.new.get("floor", 0))
        return judge_error(self.old["error"], self.new["error"], floor, thresholds)

    def regressed(self, thresholds: Thresholds) -> list[str]:
        verdicts = {
            "seconds": self.time and self.time.verdict,
            "error": self.error_verdict(thresholds),
        }
        return [quantity for quantity, verdict in verdicts.items() if verdict == REGRESSION]

    def verdict(self, thresholds: Thresholds) -> str:
        if self.trouble:
            return self.trouble[0]
        found = (self.time.verdict if self.time else TOO_NOISY, self.error_verdict(thresholds))
        return next(v for v in (REGRESSION, IMPROVEMENT, TOO_NOISY, NO_CHANGE) if v in found)


def decide(measure: Measure, thresholds: Thresholds) -> list[Outcome]:
    """A change in time stands only once two passes, each in fresh processes, have both found it."""
    outcomes = {name: Outcome(name, old, new, None) for name, (old, new) in measure(None).items()}
    current = dict(outcomes)
    called_before: dict[str, tuple[str, ...]] = dict.fromkeys(outcomes, ())
    for number in range(1, MOST_PASSES + 1):
        ratios = {name: logs for name, outcome in current.items() if (logs := _log_ratios(outcome))}
        outcomes |= {name: outcome for name, outcome in current.items() if outcome.trouble}
        unsettled = []
        for name, judgement in judge_times(ratios, thresholds).items():
            verdict = judgement.verdict
            confirmed = verdict != TOO_NOISY and verdict in called_before[name]
            called_before[name] += (verdict,)
            if not (confirmed or verdict == NO_CHANGE):
                unsettled.append(name)
                judgement = judgement._replace(verdict=TOO_NOISY)
            outcomes[name] = current[name]._replace(time=judgement)
        if not unsettled or number == MOST_PASSES:
            break
        current = {n: Outcome(n, old, new, None) for n, (old, new) in measure(unsettled).items()}
    return list(outcomes.values())


def _log_ratios(outcome: Outcome) -> list[float]:
    if outcome.trouble or not (outcome.old and outcome.new):
        return []
    pairs = zip(outcome.old["rounds"], outcome.new["rounds"], strict=False)
    return [math.log(new / old) for old, new in pairs]


def seconds_of(findings: Findings) -> float | None:
    """For one item, where a call does several."""
    rounds = findings.get("rounds")
    return float(median(rounds) / findings.get("items", 1)) if rounds else None


def gate_table(outcomes: list[Outcome], thresholds: Thresholds) -> Table:
    """What fails comes first."""
    table = [
        ["Benchmark", "Verdict", "Base", "Now", "Ratio (95%)", "Base error", "Error now", "Note"]
    ]
    order = [*FAILING, IMPROVEMENT, TOO_NOISY, NEW, NO_CHANGE]
    for outcome in sorted(outcomes, key=lambda outcome: order.index(outcome.verdict(thresholds))):
        sides, time = outcome.sides, outcome.time
        words = {"seconds": "slower", "error": "less accurate"}
        note = " and ".join(words[quantity] for quantity in outcome.regressed(thresholds))
        table.append(
            [
                outcome.name,
                outcome.verdict(thresholds),
                *(seconds_text(seconds_of(side)) for side in sides),
                f"{time.ratio:.2f} ({time.low:.2f} to {time.high:.2f})" if time else MISSING,
                *(error_text(side.get("error")) for side in sides),
                outcome.trouble[1][:300] if outcome.trouble else note,
            ]
        )
    return table
