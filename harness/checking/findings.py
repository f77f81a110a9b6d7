"""The outcome of one check."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipbench.core.errors import describe
from pipbench.problems.statement.symbols import Floats


class Finding(NamedTuple):
    check: str
    fault: str | None
    gap: str | None = None
    """What the check could not test."""


def attempted(name: str, check: Callable[[], str | None]) -> Finding:
    try:
        return Finding(name, check())
    except (Exception, SystemExit) as error:
        return Finding(name, describe(error))


def runs(action: Callable[[], object]) -> Callable[[], None]:
    """A check that passes unless `action` raises."""

    def check() -> None:
        action()

    return check


def _gap(a: Floats, b: Floats) -> float:
    if not np.array_equal(np.isnan(a), np.isnan(b)):
        return np.inf
    return float(np.linalg.norm(np.nan_to_num(a - b)) / (np.linalg.norm(np.nan_to_num(b)) + 1e-300))


def differ(a: Floats, b: Floats, allowed: float, fault: str) -> str | None:
    return None if (gap := _gap(a, b)) <= allowed else f"{fault} (relative difference {gap:.1e})"
