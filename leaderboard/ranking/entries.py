"""An entry: one method on one problem at one K, with the latest run of each seed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from pipbench.core.record import Record
from pipbench.leaderboard.ranking.statistics import Errors, Interval, mean_interval, ratio_interval

PUBLISHED_MARK = " [published]"
"""Ends the label of an entry that ships with pipbench. No name or authors can end one so."""

FLOOR = 1e-12
"""Below this, or below the reference's own accuracy, errors are not told apart."""


class Times(NamedTuple):
    """Medians over an entry's seeds on one kind of hardware."""

    error: float
    """The mean error of the very runs that were timed."""
    fit: float | None
    setup: float | None
    latency: float | None
    batched: float | None
    memory: float | None
    """On a GPU, the card's."""
    shared: bool
    self_reported: bool


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    tries: Sequence[Record]
    """The latest run for each seed and hardware, the one that counts most last."""
    is_outdated: bool = False
    """Its owner has since run other code on this problem, with another K or other settings."""

    @property
    def last(self) -> Record:
        return self.tries[-1]

    @cached_property
    def runs(self) -> list[Record]:
        """The latest run for each seed."""
        by_seed = {record.seed: record for record in self.tries}
        return [by_seed[seed] for seed in sorted(by_seed)]

    @property
    def is_published(self) -> bool:
        return self.last.origin == "published"

    @property
    def name(self) -> str:
        """The same for a published entry as for one's own runs of that method."""
        return unmarked(self.label)

    @property
    def family(self) -> str:
        return "submission" if self.last.origin == "submission" else self.last.family

    @cached_property
    def status(self) -> str:
        if self.last.status == "not-applicable":
            return "not-applicable"
        return "ok" if any(run.status == "ok" for run in self.runs) else "failed"

    @cached_property
    def errors(self) -> Errors:
        """On the instances that all its seeds cover. A seed that crashed scores 1 on each."""
        scores = [run.error.per_instance for run in self.runs]
        count = min((len(row) for row in scores if row), default=self.last.statement.test)
        return np.array([row[:count] if row else [1.0] * count for row in scores])

    @cached_property
    def mean(self) -> Interval:
        return mean_interval(self.errors)

    @property
    def off_grid(self) -> float | None:
        values = [run.error.off_grid if run.instances else 1.0 for run in self.runs]
        return None if None in values else fmean(value or 0.0 for value in values)

    @property
    def out_of_range(self) -> float | None:
        """None unless every seed was scored there, and on the same instances."""
        values = [run.error.out_of_range if run.instances else 1.0 for run in self.runs]
        if None in values or len({run.statement.out_of_range for run in self.runs}) > 1:
            return None
        return fmean(value or 0.0 for value in values)

    @property
    def failures(self) -> int:
        whole = self.errors.shape[1]
        return sum(run.failed_instances if run.instances else whole for run in self.runs)

    @property
    def is_partial(self) -> bool:
        return bool(self.errors.shape[1] < self.last.statement.test)

    @property
    def is_classical(self) -> bool:
        return self.last.method == "classical"

    @property
    def is_open_budget(self) -> bool:
        return any(run.open_budget for run in self.runs)

    @property
    def floor(self) -> float:
        return float(max(FLOOR, self.last.statement.accuracy))

    @property
    def hardware(self) -> set[str]:
        return {record.hardware for record in self.tries if record.hardware}

    def timed_runs(self, hardware: str | None) -> list[Record]:
        """Its runs there; those that shared the device only if there are no others."""
        runs = [r for r in self.tries if hardware and r.hardware == hardware and r.status == "ok"]
        return [run for run in runs if not run.shared_device] or runs

    def times(self, hardware: str | None) -> Times | None:
        if not (runs := self.timed_runs(hardware)):
            return None

        return Times(
            error=fmean(run.error.mean or 0.0 for run in runs),
            fit=_middle(run.seconds.fit for run in runs),
            setup=_middle(run.seconds.setup for run in runs),
            latency=_middle(run.seconds.latency for run in runs),
            batched=_middle(run.seconds.batched for run in runs),
            memory=_middle(run.environment.memory for run in runs),
            shared=runs[0].shared_device,
            self_reported=any(run.origin not in ("local", "published") for run in runs),
        )


def _middle(values: Iterable[float | None]) -> float | None:
    measured = [value for value in values if value is not None]
    return float(median(measured)) if measured else None


def unmarked(label: str) -> str:
    return label.removesuffix(PUBLISHED_MARK)


def error_ratio(a: Entry, b: Entry) -> tuple[Interval, str]:
    """A's mean error over B's, on the instances that both cover, and the verdict on A."""
    count = min(a.errors.shape[1], b.errors.shape[1])
    first, second = a.errors[:, :count], b.errors[:, :count]
    ratio = ratio_interval(first, second, (a.last.seed_matters, b.last.seed_matters))
    if count == 1 or max(first.mean(), second.mean()) < a.floor or ratio.low <= 1 <= ratio.high:
        return ratio, "no clear difference"
    return ratio, "better" if ratio.value < 1 else "worse"
