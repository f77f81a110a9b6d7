"""The data behind the pictures of single instances, packed small for the page."""

import base64
from typing import Any

import numpy as np

from pipbench.core.pictures import pictured_nodes, shown_fields
from pipbench.core.result_file import Result

MOST_UNKNOWNS = 4
MOST_ALONG_AXIS = {1: 401, 2: 129}


def packed(values: Any) -> dict[str, Any]:
    """16-bit integers and their scale: finer than any screen shows. The least stands for NaN."""
    scale = float(np.abs(np.nan_to_num(values)).max()) / 32767
    whole = np.nan_to_num(np.round(values / (scale or 1)), nan=-32768).astype("<i2")
    return {"scale": scale, "data": base64.b64encode(whole.tobytes()).decode()}


def field_data(result: Result) -> dict[str, Any]:
    record, arrays = result
    errors = record.error.per_instance or []
    most = MOST_ALONG_AXIS[min(len(record.statement.axes), 2)]

    columns, start = {}, 0
    for name, size in record.statement.parameters:
        block = arrays["parameters"][:, start : start + (size or 1)]
        columns[f"‖{name}‖" if size else name] = (
            np.linalg.norm(block, axis=1) if size else block[:, 0]
        )
        start += size or 1

    instances = [
        {
            "error": errors[row],
            "failed": str(row) in record.failures,
            "where": ", ".join(f"{name} = {values[row]:.3g}" for name, values in columns.items()),
            "unknowns": [
                {"name": one.unknown, "reference": packed(one.reference), "miss": packed(one.miss)}
                for one in unknowns[:MOST_UNKNOWNS]
            ],
        }
        for row, unknowns in zip(map(int, arrays["shown"]), shown_fields(result, most), strict=True)
    ]
    nodes = pictured_nodes(record.statement, most)
    return {
        "axes": [{"name": name, "nodes": _short(values)} for name, values in nodes.items()],
        "region": record.statement.region is not None,
        "seed": record.seed,
        "instances": instances,
        "errors": _short(errors),
        "parameters": [
            {"name": name, "values": _short(values)} for name, values in columns.items()
        ],
    }


def _short(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
