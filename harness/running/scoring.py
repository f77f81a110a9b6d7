"""Errors from predictions. Runs, outside predictions and verification all score here.

The gate runs this file against any revision of pipbench, so it imports nothing of pipbench's.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

NOT_FINITE = "the answer is not finite"
LARGEST = 1e100
"""Predictions are clipped to this size, so that every score is a finite number."""


def flat(values: Floats) -> Floats:
    """One instance to a row. A system's error is over its scored unknowns together."""
    return values.reshape(len(values), -1)


def failed_rows(predictions: Floats) -> Any:
    return ~np.isfinite(flat(predictions)).all(axis=1)


def misses(predictions: Floats, reference: Floats) -> Floats:
    """Prediction less reference, where a failed instance counts as predicting zero."""
    kept = np.where(failed_rows(predictions)[:, None], 0.0, flat(predictions))
    return np.asarray(np.clip(kept, -LARGEST, LARGEST) - flat(reference)).reshape(reference.shape)


def relative_errors(predictions: Floats, reference: Floats) -> Floats:
    sizes = np.linalg.norm(flat(reference), axis=1)
    return np.asarray(np.linalg.norm(flat(misses(predictions, reference)), axis=1) / sizes)


def errors_by_unknown(predictions: Floats, reference: Floats) -> Floats:
    """(instances, scored unknowns); against them all in an instance where one is zero."""
    own, whole = np.linalg.norm(reference, axis=1), np.linalg.norm(flat(reference), axis=1)
    sizes = np.where(own > 0, own, whole[:, None])
    return np.asarray(np.linalg.norm(misses(predictions, reference), axis=1) / sizes)


def shown_rows(errors: Floats) -> list[int]:
    """The rows of the median and the worst instance."""
    order = np.argsort(errors, kind="stable")
    return [int(order[(len(order) - 1) // 2]), int(order[-1])]
