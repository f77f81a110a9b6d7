"""Finds the stored runs that a method's name, or its `file.py:Name`, stands for."""

from collections import defaultdict
from collections.abc import Sequence

from pipbench.core.errors import InputError, canonical
from pipbench.core.identity import Owner, owners_of, source_text
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.methods.registry import METHODS, get_method


def runs_of(spec: str, records: Sequence[Record]) -> list[Record]:
    """One owner's, from records given oldest first. One's own come before submissions."""
    name = canonical(common.name_of(spec, get_method))
    named = [record for record in records if record.method == name]
    by_owner: dict[Owner, list[Record]] = defaultdict(list)
    for owner, record in zip(owners_of(named), named, strict=True):
        by_owner[owner].append(record)
    own = [runs for owner, runs in by_owner.items() if owner.kind == "own"]
    if ":" in spec and name not in METHODS.built_in:
        return _from_source(spec, own)
    if len(own) > 1:
        sources = ", ".join(runs[-1].source or "scored predictions" for runs in own)
        raise InputError(
            f"Several methods are called {name}: {sources}. Name one as path/to/file.py:Name."
        )
    if not own and len(by_owner) > 1:
        raise InputError(f"Several submissions are called {name}; name one's file instead.")
    return own[0] if own else named


def _from_source(spec: str, candidates: list[list[Record]]) -> list[Record]:
    """The runs made from that very file or, if it was moved, from its code or under its name."""
    from pipbench.harness.running.code import code_digest, source_id

    with common.stdout_reserved():
        method = get_method(spec)
    wanted = {
        "source_id": source_id(method, spec),
        "code": code_digest(method, METHODS.module_of(spec)),
    }
    for field, value in wanted.items():
        for runs in candidates:
            if any(getattr(run, field) == value for run in runs):
                return runs
    unplaced = (runs for runs in candidates if runs[-1].source_id is None)
    if runs := next((runs for runs in unplaced if runs[-1].source == source_text(spec)), []):
        return runs
    others = (
        f" Its {method.name} is from another file; give that, or the name." if candidates else ""
    )
    raise InputError(f"The store has no runs of {spec}.{others}")
