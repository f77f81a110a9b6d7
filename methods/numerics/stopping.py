"""Which weights to keep, going by a few labels that training never saw."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from pipbench.problems.statement.symbols import Floats

Judge: TypeAlias = Callable[[Any], Annotated[Floats, "labels"]]
"""From weights to their error on each of those labels."""

CLEAR_GAIN = 0.95
"""Of the start's error. The best of a hundred looks would beat the start itself by luck."""
STANDARD_ERRORS = 2.0


class Look(NamedTuple):
    weights: Any
    errors: Floats


class EarlyStopping:
    """Keeps the last weights, unless the best beat them on every label or beyond their scatter."""

    def __init__(self, judge: Judge, start: Any) -> None:
        self.judge = judge
        self.best = self.last = Look(start, judge(start))
        self.to_beat = CLEAR_GAIN * self.best.errors.mean()

    def look_at(self, weights: Any) -> None:
        self.last = Look(weights, self.judge(weights))
        if self.last.errors.mean() < self.to_beat:
            self.best, self.to_beat = self.last, self.last.errors.mean()

    def chosen(self) -> Any:
        gains = self.last.errors - self.best.errors
        scatter = gains.std() / np.sqrt(max(1, len(gains) - 1))
        is_no_worse = gains.min() <= 0 and gains.mean() <= STANDARD_ERRORS * scatter
        return (self.last if is_no_worse else self.best).weights
