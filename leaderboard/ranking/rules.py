"""The rules: what is on a track, who ranks where on a problem, and the overall score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from pipbench.core.record import Record
from pipbench.leaderboard.ranking.entries import Entry, error_ratio

TRACKS = {"full": "Whole pool", "few-shot": "Few-shot, K = 4"}
FEW_SHOT = 4
MOST_TIED_RATIO = 10
CLIP = (1e-8, 1.0)


class Place(NamedTuple):
    rank: int | None
    """None for a yardstick, and for an entry that failed or does not apply."""
    entry: Entry


class Standing(NamedTuple):
    rank: int | None
    label: str
    score: float
    entries: Mapping[str, Entry]
    """By problem."""


def on_track(record: Record, track: str) -> bool:
    k = record.statement.pool if track == "full" else FEW_SHOT
    return record.k in (0, k) and not (record.overrides or record.noise)


def rankable(records: Iterable[Record]) -> list[Record]:
    """Test-split runs beyond the smoke budget, on the newest version of each problem."""

    def age(record: Record) -> tuple[int, str]:
        declared = record.problem_version.partition("-")[0]
        return int(declared) if declared.isdecimal() else -1, record.created

    kept = [record for record in records if record.split == "test" and record.budget != "smoke"]
    newest = {record.problem: record.problem_version for record in sorted(kept, key=age)}
    return [record for record in kept if record.problem_version == newest[record.problem]]


def is_yardstick(entry: Entry) -> bool:
    return entry.is_classical or entry.is_partial


def is_behind(entry: Entry, leader: Entry) -> bool:
    """However wide its interval, ten times the error does not share a rank."""
    far = entry.mean.value > max(MOST_TIED_RATIO * leader.mean.value, entry.floor)
    return far or error_ratio(entry, leader)[1] == "worse"


def places(entries: Sequence[Entry]) -> list[Place]:
    """An entry shares the rank above it unless it is clearly worse than that rank's best."""
    solved = sorted((e for e in entries if e.status == "ok"), key=lambda e: (e.mean.value, e.label))
    ranked: list[Place] = []
    leader = None
    for position, entry in enumerate((e for e in solved if not is_yardstick(e)), start=1):
        if leader is None or is_behind(entry, leader.entry):
            leader = Place(position, entry)
        ranked.append(Place(leader.rank, entry))
    rest = sorted((e for e in entries if e.status != "ok"), key=lambda e: (e.status, e.label))
    return ranked + [Place(None, e) for e in [*filter(is_yardstick, solved), *rest]]


def overall(by_problem: Mapping[str, Sequence[Place]], scored: Sequence[str]) -> list[Standing]:
    """The geometric mean of clipped errors over `scored` problems; a missing one counts as 1."""
    by_label: dict[str, dict[str, Entry]] = defaultdict(dict)
    for problem in scored:
        for _, entry in by_problem.get(problem, ()):
            by_label[entry.label][problem] = entry

    def clipped(entry: Entry | None) -> float:
        if entry is None or entry.status != "ok":
            return CLIP[1]
        return min(max(entry.mean.value, CLIP[0]), CLIP[1])

    scores = {
        label: geometric_mean(sorted(clipped(entries.get(problem)) for problem in scored))
        for label, entries in by_label.items()
    }
    ranked: list[Standing] = []
    beside = []
    for label in sorted(scores, key=lambda label: (scores[label], label)):
        entries = by_label[label]
        if any(map(is_yardstick, entries.values())):
            beside.append(Standing(None, label, scores[label], entries))
            continue
        tied = bool(ranked) and ranked[-1].score == scores[label]
        ranked.append(
            Standing(ranked[-1].rank if tied else len(ranked) + 1, label, scores[label], entries)
        )
    return ranked + beside
