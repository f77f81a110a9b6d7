"""Typed settings: how a method declares them, and how a user's values are checked."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from pipbench.core.errors import InputError, choose

T = TypeVar("T")

BUDGETS = ("smoke", "standard", "long")
LONG_FACTOR = 10
MOST_ENTRIES = 64
MOST_CHARACTERS = 200


def setting(
    default: T,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    help: str = "",
    steps: bool = False,
    search: bool | float | tuple[float, float] = False,
) -> T:
    """A field of a settings dataclass. `steps` marks a count that the `long` budget multiplies.

    `search` marks one for `tune`: over its whole range, within that factor of its default, or
    between those two values.
    """
    metadata = {"range": (low, high), "help": help, "steps": steps, "search": search}
    return field(default=default, metadata=metadata)


def like(kind: type, name: str, default: T) -> T:
    """A setting inherited from `kind`, with another default."""
    return field(default=default, metadata=next(f.metadata for f in fields(kind) if f.name == name))


@dataclass(frozen=True)
class NoSettings:
    pass


def defaults(kind: type, tuned: Mapping[str, Any], problem: str, budget: str) -> dict[str, Any]:
    """The class's defaults, under the problem's tuned values, under the budget."""
    values = {}
    for item in fields(kind):
        if item.default is MISSING:
            raise InputError(f"Setting {item.name!r} needs a default.")
        values[item.name] = item.default
    values = checked(kind, values) | checked(kind, tuned.get(problem, {}))
    if budget == "smoke":
        values |= checked(kind, tuned.get("smoke", {}))
        values |= checked(kind, tuned.get(f"{problem}-smoke", {}))
    if budget == "long":
        for item in fields(kind):
            if item.metadata.get("steps"):
                values[item.name] *= LONG_FACTOR
    return values


def checked(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Values, given as text or as Python objects, under their proper names and types."""
    declared = {item.name: item for item in fields(kind)}
    hints = get_type_hints(kind)
    result = {}
    for given, value in values.items():
        name = choose("setting", given, declared)
        if name in result:
            raise InputError(f"Setting {name!r} is given twice.")
        bounds = declared[name].metadata.get("range", (-math.inf, math.inf))
        result[name] = _convert(name, hints[name], value, *bounds)
    return result


def as_text(value: Any) -> str:
    """A value as `--set` reads it."""
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def _convert(name: str, hint: Any, value: Any, low: float, high: float) -> Any:
    if get_origin(hint) is tuple:
        if isinstance(value, str):
            value = value.strip("[]() ").rstrip(",").split(",")
        items = list(value) if isinstance(value, list | tuple) else [value]
        if not 0 < len(items) <= MOST_ENTRIES:
            raise InputError(f"Setting {name!r} takes 1 to {MOST_ENTRIES} values.")
        return tuple(_convert(name, get_args(hint)[0], item, low, high) for item in items)
    if get_origin(hint) is Literal:
        options = {str(option): option for option in get_args(hint)}
        return options[choose(f"{name} option", str(value), options)]
    if hint is bool:
        return choose(f"{name} option", str(value), ("true", "false")) == "true"
    if hint is str:
        if len(str(value)) > MOST_CHARACTERS:
            raise InputError(f"Setting {name!r} may have at most {MOST_CHARACTERS} characters.")
        return str(value)
    if hint not in (int, float):
        raise InputError(f"Setting {name!r} must be an int, float, bool, str, Literal or tuple.")
    return number(f"Setting {name!r}", value, low, high, whole=hint is int)


def number(what: str, value: Any, low: float, high: float, *, whole: bool) -> Any:
    wanted = "a whole number" if whole else "a number"
    try:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise ValueError
        result = float(value)
    except (ValueError, OverflowError):
        raise InputError(f"{what} must be {wanted}, not {value!r}.") from None
    if not math.isfinite(result):
        raise InputError(f"{what} must be finite, not {value}.")
    if whole and not result.is_integer():
        raise InputError(f"{what} must be {wanted}, not {value}.")
    if not low <= result <= high:
        raise InputError(f"{what} must be from {low:.10g} to {high:.10g}, not {value}.")
    return int(result) if whole else result
