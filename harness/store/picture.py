"""The picture of a run's worst instance that MLflow's own UI shows."""

import io
from typing import Any

import numpy as np

from pipbench.core.record import AxisShape
from pipbench.core.result_file import Result, shown_misses
from pipbench.harness.running.scoring import Floats

MOST_ALONG_AXIS = 1000


def worst_instance(result: Result) -> bytes:
    """A PNG. Beyond two axes, it shows the slice through the middle of the leading ones."""
    from matplotlib.figure import Figure

    record, arrays = result
    axes = record.statement.axes
    strides = [slice(None, None, -(-axis.size // MOST_ALONG_AXIS)) for axis in axes[-2:]]
    cut = (*(axis.size // 2 for axis in axes[:-2]), *strides)
    reference, miss = (
        rows[-1].reshape([axis.size for axis in axes])[cut]
        for rows in (arrays["shown_references"], shown_misses(result))
    )
    figure = Figure(figsize=(11, 3.6), dpi=80)
    figure.subplots_adjust(left=0.07, right=0.96, bottom=0.15, top=0.78, wspace=0.35)
    if len(axes) == 1:
        nodes = np.linspace(axes[0].low, axes[0].high, axes[0].size)[strides[0]]
        _curves(figure, axes[0].name, nodes, reference, miss)
    else:
        _fields(figure, axes[-2], axes[-1], reference, miss)
    number = int(arrays["shown"][-1])
    outcome = "failed" if str(number) in record.failures else f"error {record.error.max:.2e}"
    figure.suptitle(f"{record.method} on {record.problem}: the worst instance, {number}, {outcome}")
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def _curves(figure: Any, name: str, nodes: Floats, reference: Floats, miss: Floats) -> None:
    both, difference = figure.subplots(1, 2)
    both.plot(nodes, reference, color="#999999", linewidth=4, label="Reference")
    both.plot(nodes, reference + miss, color="#332288", label="Prediction")
    both.set(xlabel=name, ylabel="u")
    both.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    difference.plot(nodes, miss, color="#D55E00")
    difference.set(xlabel=name, title="Prediction less reference")


def _fields(figure: Any, across: AxisShape, up: AxisShape, reference: Floats, miss: Floats) -> None:
    panels = {"Reference": reference, "Prediction": reference + miss, "Difference": miss}
    extent = (across.low, across.high, up.low, up.high)
    for plot, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        reach = float(np.abs(values).max()) or 1.0
        colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        image = plot.imshow(values.T, origin="lower", extent=extent, aspect="auto", **colours)
        plot.set(title=title, xlabel=across.name, ylabel=up.name)
        figure.colorbar(image, ax=plot)
