"""The whole leaderboard: every problem and track, ranked from a store's records."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from pipbench.core.record import Record
from pipbench.leaderboard.ranking.cost import Point, pareto, point_of
from pipbench.leaderboard.ranking.entries import Entry
from pipbench.leaderboard.ranking.labels import entries_of
from pipbench.leaderboard.ranking.rules import (
    TRACKS,
    Place,
    Standing,
    on_track,
    overall,
    places,
    rankable,
)

OWN, SELECTED = "own", "selected"


@dataclass(frozen=True)
class Board:
    entries: Mapping[str, Sequence[Entry]]
    """By problem: every K, and every variant of the settings."""
    collections: Mapping[str, Sequence[str]]
    """The sets of problems that an overall score is taken over."""
    places: Mapping[str, Mapping[str, Sequence[Place]]]
    """By track, then problem."""
    overall: Mapping[str, Mapping[str, Sequence[Standing]]]
    """By track, then collection; only those on which something has run."""
    hardware: Sequence[str]
    """One's own before that of the published results, and then that with most times to rank."""
    classical: Mapping[str, Sequence[Entry]]
    """By problem: our own classical solver at every resolution."""

    def version(self, problem: str) -> str:
        return self.entries[problem][0].last.problem_version

    def classical_curve(self, problem: str, hardware: str | None, measure: str) -> list[Point]:
        return pareto(point_of(entry, hardware, measure) for entry in self.classical[problem])

    @property
    def published(self) -> list[Record]:
        entries = (entry for entries in self.entries.values() for entry in entries)
        return [record for entry in entries if entry.is_published for record in entry.tries]

    @property
    def own_hardware(self) -> set[str]:
        entries = (entry for entries in self.entries.values() for entry in entries)
        return {name for entry in entries if not entry.is_published for name in entry.hardware}


def make_board(
    records: Sequence[Record],
    built_in: Mapping[str, Collection[str]],
    *,
    methods: Collection[str] = (),
    problems: Sequence[str] = (),
    tracks: Collection[str] = (),
) -> Board:
    """`built_in` has each collection's problems. Picking `methods` changes no rank."""
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries_of(rankable(records)):
        found[entry.last.problem].append(entry)
    collections = {name: list(members) for name, members in built_in.items()}
    collections[OWN] = sorted(found.keys() - set(chain(*built_in.values())))
    collections = {SELECTED: list(problems)} if problems else collections
    order = chain(*collections.values())
    every = {problem: found[problem] for problem in order if problem in found}

    def shown(entry: Entry) -> bool:
        return not methods or entry.last.method in methods

    def one_each(entries: list[Entry], track: str) -> list[Entry]:
        """A method that has run both with and without labels is there as it last ran."""
        wanted = sorted(
            (e for e in entries if on_track(e.last, track)), key=lambda e: e.last.created
        )
        return list({entry.label: entry for entry in wanted}.values())

    ranked, standings = {}, {}
    for track in (track for track in TRACKS if not tracks or track in tracks):
        whole = {problem: places(one_each(entries, track)) for problem, entries in every.items()}
        ranked[track] = {p: [x for x in row if shown(x.entry)] for p, row in whole.items()}
        standings[track] = {
            name: rows
            for name, scored in collections.items()
            if (rows := [s for s in overall(whole, scored) if any(map(shown, s.entries.values()))])
        }
    visible = {p: kept for p, entries in every.items() if (kept := list(filter(shown, entries)))}
    uses: Counter[tuple[bool, str]] = Counter()
    for entry in chain(*visible.values()):
        for name in entry.hardware:
            uses[entry.is_published, name] += any(
                not run.shared_device for run in entry.timed_runs(name)
            )
    by_use = sorted(uses, key=lambda use: (use[0], -uses[use], use[1]))
    return Board(
        entries=visible,
        collections=collections,
        places=ranked,
        overall=standings,
        hardware=list(dict.fromkeys(name for _, name in by_use)),
        classical={
            p: [e for e in entries if e.name == "classical"] for p, entries in every.items()
        },
    )
