"""The published records, as entries that the tables can ask for, and their numbers as text."""

from collections.abc import Iterable, Sequence
from typing import Any

from pipbench.core.record import Record
from pipbench.leaderboard.ranking.board import make_board
from pipbench.leaderboard.ranking.entries import Entry, Times
from pipbench.leaderboard.ranking.rules import is_behind
from pipbench.problems.registry import COLLECTIONS

PAPERS, FRONTIER = tuple(COLLECTIONS["papers"]), tuple(COLLECTIONS["frontier"])


class Results:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.board = make_board([r for r in records if r.budget == "standard"], COLLECTIONS)
        self.hardware = self.board.hardware[0]

    def entries(self, method: str, problem: str) -> list[Entry]:
        return [entry for entry in self.board.entries[problem] if entry.name == method]

    def entry(self, method: str, problem: str, k: int | None = None, **overrides: Any) -> Entry:
        """By default, on the whole pool. A method without labels has every K."""
        for entry in self.entries(method, problem):
            last = entry.last
            if last.k in (0, k or last.statement.pool) and last.overrides == overrides:
                return entry
        raise LookupError(f"Nothing is published for {method} on {problem}, K = {k}, {overrides}.")

    def ladder(self, method: str, problem: str) -> list[Entry]:
        """The default settings at each K, the least first."""
        defaults = [entry for entry in self.entries(method, problem) if not entry.last.overrides]
        return sorted(defaults, key=lambda entry: entry.last.k)

    def times(self, entry: Entry) -> Times:
        if (times := entry.times(self.hardware)) is None:
            raise LookupError(f"{entry.label} has no times on {entry.last.problem}.")
        return times


def is_ahead(a: Entry, b: Entry) -> bool:
    """Whether the leaderboard would give A a better rank than B, if they were alone."""
    return is_behind(b, a)


def short(value: float) -> str:
    """Two digits, as in 0.24, 58, 1,300 and 3.4e-9."""
    if 0.00995 <= value < 1e5:
        return f"{value:#.2g}" if value < 9.95 else f"{float(f'{value:.2g}'):,g}"
    digits, _, exponent = f"{value:.1e}".partition("e")
    return f"{digits}e{int(exponent)}"


def error_of(entry: Entry) -> str:
    if entry.status != "ok":
        return "n/a" if entry.status == "not-applicable" else "failed"
    failed = f" ({entry.failures / entry.errors.size:.0%} failed)" * bool(entry.failures)
    return short(entry.mean.value) + failed


def listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names)) or "none"
