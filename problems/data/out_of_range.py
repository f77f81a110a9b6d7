"""A second test set, whose instances lie beyond the ranges that the labels come from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from pipbench.core.errors import InputError, unknown
from pipbench.problems.statement.parameters import ParameterSpace
from pipbench.problems.statement.symbols import Floats, Values

Ranges: TypeAlias = Mapping[str, Sequence[float]]
MOST_DRAWN = 64
MOST_ROUNDS = 200


def are_beyond(space: ParameterSpace, vectors: Floats) -> Any:
    return ((vectors < space.low[None]) | (vectors > space.high[None])).any(axis=1)


def checked_beyond(space: ParameterSpace, vectors: Floats) -> Floats:
    if len(inside := np.flatnonzero(~are_beyond(space, vectors))):
        raise InputError(f"Instance {inside[0]} of `out_of_range` lies within all the ranges.")
    return vectors


def instances_beyond(
    space: ParameterSpace, given: Ranges | Sequence[Values], count: int, seed: int
) -> Floats:
    """Those that are listed or, from other ranges for some parameters, draws that lie outside."""
    if not isinstance(given, Mapping):
        return checked_beyond(space, space.pack(given))
    wider = ParameterSpace(list((space.by_name | _parameters(space, given)).values()))
    count, kept = min(count, MOST_DRAWN), np.empty((0, space.size))
    for round_ in range(MOST_ROUNDS):
        drawn = wider.sample(count, (seed + round_) % 2**32)
        if len(kept := np.vstack([kept, drawn[are_beyond(space, drawn)]])) >= count:
            return kept[:count]
    raise InputError("The ranges of `out_of_range` hardly reach beyond the parameters' own.")


def _parameters(space: ParameterSpace, ranges: Ranges) -> dict[str, Any]:
    found = {}
    for name, ends in ranges.items():
        if name not in space.by_name:
            raise unknown("parameter in out_of_range", str(name), space.by_name)
        try:
            low, high = map(float, ends)
        except (TypeError, ValueError):
            raise InputError(
                f"`out_of_range` takes (low, high) for {name!r}, not {ends!r}."
            ) from None
        found[name] = replace(space.by_name[name], low=low, high=high)
    return found
