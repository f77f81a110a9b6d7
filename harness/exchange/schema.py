"""Checks a record or a manifest from outside against its dataclass, before anything reads it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pipbench.core.codec import Checked, Limits
from pipbench.core.errors import InputError
from pipbench.core.migrations import migrated_record
from pipbench.core.record import FORMAT, Id, Line, Name, Record, Text

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Manifest(Checked):
    format: int = FORMAT
    method: Name
    authors: Line | None
    notes: Text | None
    runs: Annotated[list[Id], Limits(min_length=1)]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validated(kind: type[T], value: Any, name: object) -> T:
    """`value` is the dataclass, or its JSON value."""
    try:
        checked: T = _adapter(kind).validate_json(json.dumps(value, default=vars), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{name} is not valid at {place!r}: {first['msg']}.") from None
    return checked


def checked_record(stored: dict[str, Any], name: object) -> Record:
    """In today's format, with its time in UTC so that records sort as text."""
    record = validated(Record, migrated_record(stored, name), name)
    if record.origin == "published":
        raise InputError(f"{name} is not valid at 'origin': only pipbench's own are published.")
    try:
        created = datetime.fromisoformat(record.created)
        if created.tzinfo is None:
            raise ValueError("it has no time zone")
        return replace(record, created=created.astimezone(UTC).isoformat(timespec="microseconds"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} is not valid at 'created': {error}.") from None
