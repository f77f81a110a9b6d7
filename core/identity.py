"""Which runs are tries at the same thing, and which of them count.

An entry is one owner's code, with one set-up. The leaderboard, `compare`, `submit`, `verify`,
sweeps and publishing all take that definition from here.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pipbench.core.privacy import without_paths
from pipbench.core.record import Record


class Setup(NamedTuple):
    """What was asked for, but for the seed."""

    method: str
    problem: str
    problem_version: str
    split: str
    budget: str
    k: int
    noise: float
    overrides: str


class Owner(NamedTuple):
    """Whose method it is. A later run can take the place only of its own owner's."""

    method: str
    kind: Literal["own", "submission", "published"]
    authors: str | None = None
    place: str = ""
    """Tells apart the files, or the unsigned submissions, that use one name."""


class Runs(NamedTuple):
    """Those of one entry: the latest for each seed and hardware, the one that counts most last."""

    owner: Owner
    tries: list[Record]


def setup_of(record: Record) -> Setup:
    return Setup(
        record.method,
        record.problem,
        record.problem_version,
        record.split,
        record.budget,
        record.k,
        record.noise,
        json.dumps(record.overrides, sort_keys=True),
    )


def request_of(record: Record) -> tuple[Setup, int]:
    return setup_of(record), record.seed


def revision_of(record: Record) -> tuple[str | None, str]:
    """The code and the settings. Runs that differ in either never share a mean."""
    return record.code, json.dumps(record.settings, sort_keys=True)


def have_same_settings(one: Record, other: Record) -> bool:
    """Of those that both have, since a method may gain or lose a setting."""
    return one.settings | other.settings == other.settings | one.settings


def source_text(spec: str) -> str:
    """`file.py:Name` in one spelling, and with nothing of the machine's folders."""
    return without_paths(os.path.normpath(spec))[-200:]


def entries_in(records: Iterable[Record]) -> list[Runs]:
    """Each entry as its owner last ran it. Runs of its earlier code or settings are left out."""
    ordered = sorted(records, key=lambda record: (not _is_for_times(record), record.created))
    groups: dict[tuple[Owner, Setup], list[Record]] = defaultdict(list)
    for record, owner in zip(ordered, owners_of(ordered), strict=True):
        groups[owner, setup_of(record)].append(record)
    return [Runs(owner, _current(group)) for (owner, _), group in groups.items()]


def current(records: Iterable[Record]) -> list[Record]:
    return [record for entry in entries_in(records) for record in entry.tries]


def _is_for_times(record: Record) -> bool:
    """A published GPU run gives the times on its card, under its own commit.

    GPUs are rarely to be had, so it stays until a newer one replaces it. It never takes the
    place of the CPU's runs, from which the published errors come.
    """
    return record.origin == "published" and record.environment.gpu is not None


def _current(group: list[Record]) -> list[Record]:
    revision = revision_of(group[-1])
    kept = [run for run in group if _is_for_times(run) or revision_of(run) == revision]
    latest = {(run.seed, run.hardware): run for run in kept}
    return [run for run in kept if latest[run.seed, run.hardware] is run]


def owners_of(records: Sequence[Record]) -> list[Owner]:
    """The owner of each record, given oldest first."""
    # Format 1 has no `source_id`. Its runs belong to the first file that is named as they were.
    heirs = {(r.method, r.source): r.source_id for r in records[::-1] if _is_placed_here(r)}
    unsigned: dict[tuple[str, str], list[str | None]] = defaultdict(list)

    def owner_of(record: Record) -> Owner:
        method = record.method
        if record.origin == "published":
            return Owner(method, "published")
        if record.origin != "submission":
            place = record.source_id or heirs.get((method, record.source)) or record.source
            return Owner(method, "own", place=place or "")
        if record.authors or record.source_id:
            place = "" if record.authors else record.source_id
            return Owner(method, "submission", record.authors, place or "")
        codes = unsigned[method, record.problem]  # Added by format 1: count the codes that came.
        if record.code not in codes:
            codes.append(record.code)
        return Owner(method, "submission", place=str(codes.index(record.code) + 1))

    return _joined(records, [owner_of(record) for record in records])


def _is_placed_here(record: Record) -> bool:
    return record.source_id is not None and record.origin != "submission"


def _joined(records: Sequence[Record], owners: list[Owner]) -> list[Owner]:
    """Files that last held the same code are one method, which was moved or copied."""
    last_code = {owner: record.code for owner, record in zip(owners, records, strict=True)}
    own = {owner: code for owner, code in last_code.items() if code and owner.kind == "own"}
    holder = {(owner.method, code): owner for owner, code in own.items()}
    return [holder[owner.method, own[owner]] if owner in own else owner for owner in owners]
