"""Which of a method's settings are searched, and over what."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from pipbench.core.errors import InputError, choose
from pipbench.methods.contract.settings import checked

Space: TypeAlias = dict[str, BaseDistribution]

UNBOUNDED_FACTOR = 10.0
LEAST_RATIO_FOR_LOGARITHMS = 4.0


def search_space(
    kind: type, defaults: Mapping[str, Any], fixed: Collection[str], asked: Sequence[str]
) -> Space:
    """`asked` has NAME or NAME=LOW:HIGH. Without any, the settings are those marked with `search`,
    or if none is, all but text and counts of steps. A tuple is searched by its largest entry."""
    declared = {item.name: item for item in fields(kind)}
    marked = [name for name, item in declared.items() if item.metadata.get("search")]
    usual = marked or [name for name, item in declared.items() if not item.metadata.get("steps")]
    ranges = dict(_parsed(kind, text) for text in asked)
    if both := [name for name in ranges if name in fixed]:
        raise InputError(f"Setting {both[0]!r} is both fixed and searched.")
    space = {}
    for name in ranges or [name for name in usual if name not in fixed]:
        if found := _distribution(kind, declared[name], defaults[name], ranges.get(name)):
            space[name] = found
        elif ranges:
            raise InputError(
                f"Setting {name!r} has no range to search. A number takes one as {name}=LOW:HIGH."
            )
    if not space:
        raise InputError(
            "There is no setting to search. Name one with --search NAME=LOW:HIGH; "
            "`pipbench list settings` shows those that the method declares."
        )
    return space


def as_settings(
    space: Space, point: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """With few digits, so that a table is easy to read and is exactly what was tried."""
    return {name: _like(defaults[name], _short(point[name], space[name])) for name in space}


def nearest_point(space: Space, settings: Mapping[str, Any]) -> dict[str, Any]:
    def nearest(distribution: Any, value: Any) -> Any:
        if isinstance(distribution, CategoricalDistribution):
            return value
        return min(max(_largest(value), distribution.low), distribution.high)

    return {name: nearest(distribution, settings[name]) for name, distribution in space.items()}


def _short(value: Any, distribution: BaseDistribution) -> Any:
    """To three digits, or more in a range that is narrow for its values."""
    if not isinstance(distribution, FloatDistribution):
        return value
    low, high = distribution.low, distribution.high
    digits = 3 + math.ceil(math.log10(max(1.0, abs(value) / (high - low))))
    return min(max(float(f"{value:.{digits}g}"), low), high)


def _like(default: Any, value: Any) -> Any:
    """For a tuple, the default scaled so that its largest entry is `value`."""
    if not isinstance(default, tuple):
        return value
    largest = _largest(default)
    scaled = [value * entry / largest if largest else value for entry in default]
    if isinstance(largest, int):
        return tuple(math.ceil(entry - 1e-9) for entry in scaled)
    return tuple(float(f"{entry:.6g}") for entry in scaled)


def _largest(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    return value[0] if isinstance(value[0], str) else max(value, key=abs)


def _parsed(kind: type, text: str) -> tuple[str, tuple[Any, Any] | None]:
    given, equals, bounds = text.partition("=")
    name = choose("setting", given.strip(), [item.name for item in fields(kind)])
    if not equals:
        return name, None
    ends = [_largest(checked(kind, {name: end})[name]) for end in bounds.split(":")]
    if len(ends) != 2 or isinstance(ends[0], str | bool) or not ends[0] < ends[1]:
        raise InputError(f"--search takes NAME, or NAME=LOW:HIGH with two numbers; got {text!r}.")
    return name, (ends[0], ends[1])


def _distribution(
    kind: type, item: Field[Any], default: Any, asked: tuple[Any, Any] | None
) -> BaseDistribution | None:
    hint = get_type_hints(kind)[item.name]
    if hint is bool or get_origin(hint) is Literal:
        return CategoricalDistribution(get_args(hint) or (False, True))
    if isinstance(default := _largest(default), str | bool):
        return None
    low, high = asked or _bounds(item, default)
    if isinstance(default, int):
        low, high = math.ceil(low), math.floor(high)
    if low >= high:
        return None
    is_logarithmic = low > 0 and high >= LEAST_RATIO_FOR_LOGARITHMS * low
    if isinstance(default, int):
        return IntDistribution(int(low), int(high), log=is_logarithmic)
    return FloatDistribution(low, high, log=is_logarithmic)


def _bounds(item: Field[Any], default: float) -> tuple[float, float]:
    low, high = item.metadata.get("range", (-math.inf, math.inf))
    search = item.metadata.get("search")
    if isinstance(search, tuple):
        return max(low, search[0]), min(high, search[1])
    if search in (None, True, False) and math.isfinite(high - low):
        return low, high
    factor = UNBOUNDED_FACTOR if search in (None, True, False) else search
    ends = sorted((default / factor, default * factor))
    return max(low, ends[0]), min(high, ends[1])
