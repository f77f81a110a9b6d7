"""Dataclasses to JSON values and back, and the limits that a foreign file is checked against."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Checked:
    """The base of every stored dataclass. Only pydantic reads this, and nothing here imports it."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}


class Limits:
    """In an `Annotated` type, pydantic's constraints, such as `ge` or `max_length`."""

    def __init__(self, **constraints: object) -> None:
        self.constraints = constraints

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        return handler(kind) | self.constraints


def to_json(value: Any, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, default=vars, allow_nan=False, indent=indent, separators=separators)


def to_plain(value: Any) -> Any:
    """The value as it would be read back from JSON: dicts, lists, text and numbers."""
    return json.loads(to_json(value))


def from_plain(kind: type[T], value: Any) -> T:
    """Builds the dataclass without checking its values. A missing key takes its default."""
    builders = _builders(kind)  # type: ignore[arg-type]
    nested = {
        name: build(value[name]) for name, build in builders.items() if value.get(name) is not None
    }
    return kind(**(value | nested))


@cache
def _builders(kind: type) -> dict[str, Callable[[Any], Any]]:
    """For each field that holds dataclasses or named tuples, what makes them from JSON."""
    found = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
    return {name: build for name, build in found.items() if build}


def _builder(hint: Any) -> Callable[[Any], Any] | None:
    if get_origin(hint) is UnionType:
        return _builder(get_args(hint)[0])
    if get_origin(hint) is list and (build := _builder(get_args(hint)[0])):
        return lambda items: [build(item) for item in items]
    if hasattr(hint, "_fields"):
        return lambda items: hint(*items)
    if is_dataclass(hint) and isinstance(hint, type):
        return lambda value: from_plain(hint, value)
    return None
