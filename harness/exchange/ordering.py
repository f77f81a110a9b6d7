"""Notices predictions that are right, but were saved in another order than the task's."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from pipbench.harness.running.scoring import LARGEST, Floats, failed_rows, flat, relative_errors

GAIN = 10
LEAST_ERROR = 1e-6
"""Below this no order is in doubt, and on a symmetric solution rounding could decide."""
MOST_AXES = 4
MOST_POINTS_MATCHED = 512
MOST_VALUES_COMPARED = 2**22


def some_points(points: Any, values: Floats) -> Any:
    """Of these numbers of points, as many as take little memory in all the instances."""
    most = max(MOST_POINTS_MATCHED, MOST_VALUES_COMPARED // values[:, 0].size)
    return np.sort(np.random.RandomState(0).permutation(points)[:most])


def misordering(values: Floats, points: Any, reference: Floats, mask: Any) -> str | None:
    """The mistake whose undoing would cut the error tenfold, if there is one.

    `reference` is at just the `points` with those numbers. `mask` says which of the axes' nodes
    the points of `values` are.
    """
    error = _error(values[:, points], reference)
    if not LEAST_ERROR < error < math.inf:
        return None
    for mistake, arranged in _arrangements(values, points, mask):
        if mistake and (better := _error(arranged, reference)) * GAIN <= error:
            return f"{mistake}. In the task's order, the error of {error:.2g} would be {better:.2g}"
    for mistake, arranged in _arrangements(values, points, mask):
        if match := _matched(flat(arranged), flat(reference), error / GAIN):
            rows = f"its rows are not in the order of the test instances: {match[0]}"
            both = f"{mistake}, and {rows}" if mistake else rows
            return f"{both}. Matched up, the error of {error:.2g} would be {match[1]:.2g}"
    return None


def _error(values: Floats, reference: Floats) -> float:
    """Failed instances are left out: no order mends them, and they would hide the gain."""
    solved = ~failed_rows(values)
    return float(relative_errors(values, reference)[solved].mean()) if solved.any() else math.inf


def _arrangements(values: Floats, points: Any, mask: Any) -> Iterator[tuple[str, Floats]]:
    """The values at those points as given, and then with each mistake undone."""
    count, given = len(values), tuple(range(mask.ndim))
    yield "", values[:, points]
    numbers = np.reshape(np.cumsum(mask) - 1, mask.shape)
    for order in permutations(given) if mask.ndim <= MOST_AXES else [given[::-1]]:
        if order != given:
            yield (
                "its grid axes are swapped, as by flattening in MATLAB's or Julia's column order, "
                "where the task's last axis varies fastest",
                values[:, np.argsort(numbers.transpose(order)[mask.transpose(order)])[points]],
            )
    scored = tuple(range(values.shape[2])) if values.ndim == 3 else ()
    for order in permutations(scored) if len(scored) <= MOST_AXES else ():
        if order != scored:
            yield "its unknowns are not in the task's order", values[:, points][..., order]
    reshaped = "its instances and points are interleaved, as by a reshape in place of a transpose"
    # Each value's place in the whole array, as it should be, gives the place that it was put in.
    size, shape = values[0].size, (count, len(points), *values.shape[2:])
    columns = np.arange(size).reshape(values.shape[1:])[points].ravel()
    rows = np.arange(count)[:, None]
    yield reshaped, values.ravel()[columns * count + rows].reshape(shape)
    column, row = np.divmod(rows * size + columns, count)
    yield reshaped, flat(values)[row, column].reshape(shape)


def _matched(values: Floats, reference: Floats, wanted: float) -> tuple[str, float] | None:
    """An example of a misplaced row and the error after matching, if that is under `wanted`."""
    solved = np.flatnonzero(~failed_rows(values))
    if not len(solved):
        return None
    points = np.random.RandomState(0).permutation(values.shape[1])[:MOST_POINTS_MATCHED]
    ours, theirs = values[np.ix_(solved, points)].clip(-LARGEST, LARGEST), reference[:, points]
    sizes = np.sum(theirs**2, axis=1) + 1e-300
    distances = ours @ (-2 * theirs.T)
    distances += sizes + np.sum(ours**2, axis=1, keepdims=True)
    distances = np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    distances /= np.sqrt(sizes)
    if distances.min(axis=1).mean() > 2 * wanted:  # No matching beats each row's nearest.
        return None
    instances = linear_sum_assignment(distances)[1]
    error = _error(values[solved], reference[instances])
    if error > wanted:
        return None
    moved = np.flatnonzero(instances != solved)[0]
    return f"row {solved[moved]} fits instance {instances[moved]}, counting from 0", error
