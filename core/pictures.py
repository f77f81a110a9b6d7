"""A run's shown instances as fields over the axes, for any picture of them."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipbench.core.record import Statement
from pipbench.core.result_file import Result

Field = Annotated[NDArray[np.float64], "*nodes"]


class Shown(NamedTuple):
    """One unknown of one instance, over the last two axes. Outside a region it is NaN."""

    instance: int
    unknown: str
    reference: Field
    miss: Field


def run_lengths(mask: NDArray[np.bool_]) -> list[int]:
    changes = np.flatnonzero(np.diff(np.concatenate([[False], mask.ravel()])))
    return [int(length) for length in np.diff([0, *changes, mask.size])]


def shown_misses(result: Result) -> NDArray[np.float64]:
    """Prediction less reference, for each shown instance. A failed one predicts zero."""
    record, arrays = result
    predictions = np.clip(arrays["shown_predictions"], -1e30, 1e30)
    predictions[[str(int(row)) in record.failures for row in arrays["shown"]]] = 0.0
    return predictions - arrays["shown_references"]


def pictured_nodes(statement: Statement, most: int) -> dict[str, NDArray[np.float64]]:
    """The axes of a picture by name, thinned to at most that many nodes."""
    return {
        axis.name: np.linspace(axis.low, axis.high, axis.size)[cut]
        for axis, cut in zip(statement.axes, _cuts(statement, most), strict=True)
        if isinstance(cut, slice)
    }


def shown_fields(result: Result, most: int) -> list[list[Shown]]:
    """For the median and the worst instance, each scored unknown."""
    statement, arrays = result.record.statement, result.arrays
    shape, runs = [axis.size for axis in statement.axes], statement.region
    inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs) if runs else slice(None)

    def fields(values: Any) -> Any:
        whole = np.full((np.prod(shape), len(statement.unknowns)), np.nan)
        whole[inside] = values.reshape(len(values), -1)
        return np.moveaxis(whole.reshape(*shape, -1)[_cuts(statement, most)], -1, 0)

    rows = zip(arrays["shown"], arrays["shown_references"], shown_misses(result), strict=True)
    return [
        [
            Shown(int(row), *parts)
            for parts in zip(statement.unknowns, fields(reference), fields(miss), strict=True)
        ]
        for row, reference, miss in rows
    ]


def _cuts(statement: Statement, most: int) -> tuple[int | slice, ...]:
    """Beyond two axes, a slice through the middle of the leading ones or, with a region, its
    plane at the end of the others."""
    count = len(statement.axes)
    kept = range(2) if statement.region else range(count)[-2:]
    return tuple(
        slice(None, None, -(-axis.size // most))
        if number in kept
        else (axis.size - 1 if statement.region else axis.size // 2)
        for number, axis in enumerate(statement.axes)
    )
