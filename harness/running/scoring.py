"""Errors from predictions. Runs, outside predictions and verification all score here."""

from typing import Any

import numpy as np

from pipbench.problems.symbols import Floats

LARGEST = 1e100
"""Predictions are clipped to this size, so that every score is a finite number."""


def failed_rows(predictions: Floats) -> Any:
    return ~np.isfinite(predictions).all(axis=1)


def misses(predictions: Floats, reference: Floats) -> Floats:
    """Prediction less reference, where a failed instance counts as predicting zero."""
    kept = np.where(failed_rows(predictions)[:, None], 0.0, predictions)
    return np.asarray(np.clip(kept, -LARGEST, LARGEST) - reference)


def relative_errors(predictions: Floats, reference: Floats) -> Floats:
    sizes = np.linalg.norm(reference, axis=1)
    return np.asarray(np.linalg.norm(misses(predictions, reference), axis=1) / sizes)


def score(
    predictions: Floats, reference: Floats, off_grid: Floats | None, off_reference: Floats | None
) -> dict[str, Any]:
    """The `error` part of a record."""
    errors = relative_errors(predictions, reference)
    between = None
    if off_grid is not None and off_reference is not None:
        between = float(relative_errors(off_grid, off_reference).mean())
    return {
        "mean": float(errors.mean()),
        "median": float(np.median(errors)),
        "max": float(errors.max()),
        "off_grid": between,
        "mse": float(np.mean(misses(predictions, reference) ** 2)),
        "per_instance": errors.tolist(),
    }


def shown_rows(errors: list[float]) -> list[int]:
    """The rows of the median and the worst instance."""
    order = np.argsort(errors, kind="stable")
    return [int(order[(len(order) - 1) // 2]), int(order[-1])]
