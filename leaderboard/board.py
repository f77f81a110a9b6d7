"""Who ranks where: on each problem, and overall, for each track."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from pipbench.leaderboard.entries import Entry, Record, error_ratio
from pipbench.leaderboard.table import entries_of, frame_of, rankable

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


def is_yardstick(entry: Entry) -> bool:
    return entry.is_classical or entry.is_partial


def _is_behind(entry: Entry, leader: Entry) -> bool:
    """However wide its interval, ten times the error does not share a rank."""
    far = entry.mean.value > max(MOST_TIED_RATIO * leader.mean.value, entry.floor)
    return far or error_ratio(entry, leader)[1] == "worse"


def places(entries: Sequence[Entry]) -> list[Place]:
    """An entry shares the rank above it unless it is clearly worse than that rank's best."""
    solved = sorted((e for e in entries if e.status == "ok"), key=lambda e: (e.mean.value, e.label))
    ranked: list[Place] = []
    leader = None
    for position, entry in enumerate((e for e in solved if not is_yardstick(e)), start=1):
        if leader is None or _is_behind(entry, leader.entry):
            leader = Place(position, entry)
        ranked.append(Place(leader.rank, entry))
    rest = sorted((e for e in entries if e.status != "ok"), key=lambda e: (e.status, e.label))
    return ranked + [Place(None, e) for e in [*filter(is_yardstick, solved), *rest]]


def overall(by_problem: Mapping[str, Sequence[Place]], scored: Sequence[str]) -> list[Standing]:
    """The geometric mean of clipped errors over `scored` problems; a missing one counts as 1."""
    by_label: dict[str, dict[str, Entry]] = defaultdict(dict)
    for problem, row in by_problem.items():
        for _, entry in row:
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
        if any(is_yardstick(entries[problem]) for problem in scored if problem in entries):
            beside.append(Standing(None, label, scores[label], entries))
            continue
        tied = bool(ranked) and ranked[-1].score == scores[label]
        ranked.append(
            Standing(ranked[-1].rank if tied else len(ranked) + 1, label, scores[label], entries)
        )
    return ranked + beside


@dataclass(frozen=True)
class Board:
    entries: Mapping[str, Sequence[Entry]]
    """By problem: every K, and every variant of the settings."""
    scored: Sequence[str]
    """The problems that the overall score is taken over."""
    places: Mapping[str, Mapping[str, Sequence[Place]]]
    """By track, then problem."""
    overall: Mapping[str, Sequence[Standing]]
    hardware: Sequence[str]
    """The most used first."""
    classical: Mapping[str, Sequence[Entry]]
    """By problem: our own classical solver at every resolution."""

    def version(self, problem: str) -> str:
        return str(self.entries[problem][0].last["problem_version"])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.scored, *self.entries]))


def make_board(
    records: Sequence[Record],
    suite: Sequence[str],
    *,
    methods: Collection[str] = (),
    problems: Sequence[str] = (),
    tracks: Collection[str] = (),
) -> Board:
    """`suite` names the standard problems. Picking `methods` hides rows but changes no rank."""
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries_of(rankable(frame_of(records)), records):
        found[entry.last["problem"]].append(entry)
    order = problems or dict.fromkeys([*suite, *sorted(found)])
    every = {problem: found[problem] for problem in order if problem in found}
    scored = list(problems or suite)

    def shown(entry: Entry) -> bool:
        return not methods or entry.last["method"] in methods

    def on_track(entry: Entry, track: str) -> bool:
        k = entry.last["statement"]["pool"] if track == "full" else FEW_SHOT
        return entry.last["k"] in (0, k) and not entry.last["overrides"]

    def one_each(entries: list[Entry], track: str) -> list[Entry]:
        """A method that has run both with and without labels is there as it last ran."""
        wanted = sorted((e for e in entries if on_track(e, track)), key=lambda e: e.last["created"])
        return list({entry.label: entry for entry in wanted}.values())

    ranked, standings = {}, {}
    for track in (track for track in TRACKS if not tracks or track in tracks):
        whole = {problem: places(one_each(entries, track)) for problem, entries in every.items()}
        ranked[track] = {p: [x for x in row if shown(x.entry)] for p, row in whole.items()}
        standings[track] = [
            s for s in overall(whole, scored) if any(map(shown, s.entries.values()))
        ]
    visible = {p: kept for p, entries in every.items() if (kept := list(filter(shown, entries)))}
    uses = [name for entries in visible.values() for entry in entries for name in entry.hardware]
    return Board(
        entries=visible,
        scored=scored,
        places=ranked,
        overall=standings,
        hardware=[name for name, _ in Counter(sorted(uses)).most_common()],
        classical={
            p: [e for e in entries if e.label == "classical"] for p, entries in every.items()
        },
    )
