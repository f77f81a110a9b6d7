"""Makes entries of records, each under a label that no other owner's has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from pipbench.core.identity import Owner, entries_in
from pipbench.core.record import Record
from pipbench.leaderboard.ranking.entries import PUBLISHED_MARK, Entry


def entries_of(records: Iterable[Record]) -> list[Entry]:
    found = sorted(entries_in(records), key=lambda runs: runs.tries[-1].created)
    names = _names({owner: tries[-1] for owner, tries in found})
    # Format 1's digests differ between problems, so code is compared on one problem.
    last_code = {(owner, tries[-1].problem): tries[-1].code for owner, tries in found}
    entries = []
    for owner, tries in found:
        last = tries[-1]
        label = names[owner] + (" [long]" if last.budget == "long" else "")
        if owner.kind == "published":
            entries.append(Entry(label + PUBLISHED_MARK, tries))
        else:
            entries.append(Entry(label, tries, last.code != last_code[owner, last.problem]))
    return entries


def _names(last_runs: Mapping[Owner, Record]) -> dict[Owner, str]:
    """A method's name, followed by whose it is wherever another has that name too."""
    namesakes: dict[str, list[Owner]] = defaultdict(list)
    for owner in last_runs:
        if owner.kind != "published":
            namesakes[owner.method].append(owner)

    def name_of(owner: Owner, last: Record) -> str:
        others = [other for other in namesakes[owner.method] if other != owner]
        if owner.kind == "submission" and (others or last.is_built_in):
            return f"{owner.method} ({owner.authors or 'submitted'})"
        if owner.kind == "own" and any(other.kind == "own" for other in others):
            file = last.source.partition(":")[0] if last.source else "predictions"
            return f"{owner.method} ({file})"
        return owner.method

    names = {owner: name_of(owner, last) for owner, last in last_runs.items()}
    uses = Counter(name for owner, name in names.items() if owner.kind != "published")
    return {
        owner: f"{name[:-1]}, {owner.place[:6]})" if owner.place and uses[name] > 1 else name
        for owner, name in names.items()
    }
