"""The data behind the pictures of single instances, packed small for the page."""

import base64
from typing import Any

import numpy as np

from pipbench.core.result_file import Result, shown_misses

MOST_ALONG_AXIS = {1: 401, 2: 129}


def packed(values: Any) -> dict[str, Any]:
    """16-bit integers and their scale: finer than any screen shows."""
    scale = float(np.abs(values).max()) / 32767
    whole = np.round(values / scale if scale else values).astype("<i2")
    return {"scale": scale, "data": base64.b64encode(whole.tobytes()).decode()}


def field_data(result: Result) -> dict[str, Any]:
    """Beyond two axes, the picture is the slice through the middle of the leading ones."""
    record, arrays = result
    axes, errors = record.statement.axes, record.error.per_instance or []
    most = MOST_ALONG_AXIS[min(len(axes), 2)]
    strides = [slice(None, None, -(-size // most)) for *_, size in axes[-2:]]
    cut = (*(size // 2 for *_, size in axes[:-2]), *strides)

    columns, start = {}, 0
    for name, size in record.statement.parameters:
        block = arrays["parameters"][:, start : start + (size or 1)]
        columns[f"‖{name}‖" if size else name] = (
            np.linalg.norm(block, axis=1) if size else block[:, 0]
        )
        start += size or 1

    instances = []
    pairs = zip(shown_misses(result), arrays["shown_references"], strict=True)
    for row, flat in zip(arrays["shown"].astype(int).tolist(), pairs, strict=True):
        miss, reference = (x.reshape([size for *_, size in axes])[cut] for x in flat)
        instances.append(
            {
                "number": row,
                "error": errors[row],
                "failed": str(row) in record.failures,
                "where": ", ".join(
                    f"{name} = {values[row]:.3g}" for name, values in columns.items()
                ),
                "reference": packed(reference),
                "miss": packed(miss),
            }
        )
    return {
        "axes": [
            {"name": name, "nodes": _short(np.linspace(low, high, size)[stride])}
            for (name, low, high, size), stride in zip(axes[-2:], strides, strict=True)
        ],
        "seed": record.seed,
        "instances": instances,
        "errors": _short(errors),
        "parameters": [
            {"name": name, "values": _short(values)} for name, values in columns.items()
        ],
    }


def _short(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
