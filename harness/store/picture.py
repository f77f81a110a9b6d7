"""The picture of a run's worst instance that MLflow's own UI shows."""

import io
from typing import Any

import numpy as np

from pipbench.core.pictures import Shown, pictured_nodes, shown_fields
from pipbench.core.result_file import Result

MOST_ALONG_AXIS, MOST_UNKNOWNS = 1000, 4


def worst_instance(result: Result) -> bytes:
    """A PNG, with a row for each scored unknown."""
    from matplotlib.figure import Figure

    record, unknowns = result.record, shown_fields(result, MOST_ALONG_AXIS)[-1][:MOST_UNKNOWNS]
    nodes, height = pictured_nodes(record.statement, MOST_ALONG_AXIS), 0.6 + 3 * len(unknowns)
    figure = Figure(figsize=(11, height), dpi=80)
    figure.subplots_adjust(0.07, 0.55 / height, 0.96, 1 - 0.8 / height, wspace=0.4, hspace=0.45)
    rows = figure.subplots(len(unknowns), len(nodes) + 1, squeeze=False)
    for plots, shown in zip(rows, unknowns, strict=True):
        (_curves if len(nodes) == 1 else _fields)(plots, nodes, shown)
    number = unknowns[0].instance
    outcome = "failed" if str(number) in record.failures else f"error {record.error.max:.2e}"
    figure.suptitle(f"{record.method} on {record.problem}: the worst instance, {number}, {outcome}")
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def _curves(plots: Any, nodes: dict[str, Any], shown: Shown) -> None:
    (both, difference), ((name, x),) = plots, nodes.items()
    both.plot(x, shown.reference, color="#999999", linewidth=4, label="Reference")
    both.plot(x, shown.reference + shown.miss, color="#332288", label="Prediction")
    both.set(xlabel=name, ylabel=shown.unknown)
    both.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    difference.plot(x, shown.miss, color="#D55E00")
    difference.set(xlabel=name, title="Prediction less reference")


def _fields(plots: Any, nodes: dict[str, Any], shown: Shown) -> None:
    (across, x), (up, y) = nodes.items()
    panels = {
        "Reference": shown.reference,
        "Prediction": shown.reference + shown.miss,
        "Difference": shown.miss,
    }
    for plot, (title, values) in zip(plots, panels.items(), strict=True):
        reach = float(np.abs(np.nan_to_num(values)).max()) or 1.0
        colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        place = {"origin": "lower", "extent": (x[0], x[-1], y[0], y[-1]), "aspect": "auto"}
        plot.figure.colorbar(plot.imshow(values.T, **place, **colours), ax=plot)
        plot.set(title=f"{title}, {shown.unknown}", xlabel=across, ylabel=up, facecolor="#cccccc")
