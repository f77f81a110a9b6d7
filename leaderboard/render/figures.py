"""The page's plotly figures. Each function gives a figure's JSON, or None if it has no data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go

from pipbench.core.history import Checkpoint
from pipbench.core.record import Record
from pipbench.leaderboard.ranking.board import Board
from pipbench.leaderboard.ranking.cost import MEASURES, pareto, point_of
from pipbench.leaderboard.ranking.entries import PUBLISHED_MARK, Entry
from pipbench.leaderboard.render.style import style_of
from pipbench.leaderboard.render.units import error_text, seconds_text

Figure = dict[str, Any]

MOST_METHODS = 30
LEAST_ERROR = 1e-17
ERROR_AXIS = {"title": {"text": "Mean relative L2 error"}, "type": "log", "exponentformat": "power"}


def _text(text: str) -> str:
    """Plotly reads some HTML in labels."""
    return escape(text, quote=False)


def _figure(traces: Sequence[Figure], x_axis: Figure, y_axis: Figure = ERROR_AXIS) -> Figure | None:
    if not traces:
        return None
    axes = {"xaxis": _ticked(x_axis, traces, "x"), "yaxis": _ticked(y_axis, traces, "y")}
    figure = go.Figure(traces, {"template": {}, **axes})
    return dict(figure.to_dict())


def _ticked(axis: Figure, traces: Sequence[Figure], key: str) -> Figure:
    """A logarithmic axis gets whole decades, or full numbers if it spans less than two."""
    if axis.get("type") != "log" or "tickvals" in axis:
        return axis
    values = [value for trace in traces for value in trace[key]]
    decades = math.log10(max(values) / min(values))
    return axis | ({"dtick": math.ceil(decades / 8)} if decades > 1.5 else {"tickformat": ".2~e"})


def _series(
    label: str, x: Sequence[Any], y: Sequence[float], hover: Sequence[str], **more: Any
) -> Figure:
    colour, symbol = style_of(label)
    name = label.replace(PUBLISHED_MARK, " †")
    return {
        "type": "scatter",
        "name": _text(name if len(name) < 32 else f"{name[:30]}…"),
        "x": list(x),
        "y": [max(value, LEAST_ERROR) for value in y],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2},
        "marker": {
            "color": colour,
            "symbol": symbol,
            "size": 10 if label.endswith(PUBLISHED_MARK) else 15,
            "line": {"color": "#222", "width": 1},
        },
        "hoverinfo": "text",
        "hovertext": ["<br>".join(map(_text, [label, *text.split("\n")])) for text in hover],
        "legendgroup": _text(label),
    } | more


def cost_figure(
    board: Board, track: str, problem: str, hardware: str, measure: str
) -> Figure | None:
    entries = [entry for _, entry in board.places[track][problem] if entry.name != "classical"]
    points = {e: point for e in entries if (point := point_of(e, hardware, measure))}
    curve = board.classical_curve(problem, hardware, measure)
    whole = [point for entry, point in points.items() if not entry.is_partial]
    traces = []
    if len(front := pareto([*whole, *curve])) > 1:
        x, y = zip(*front, strict=True)
        line = {"color": "#c9ced6", "width": 7, "shape": "hv"}
        traces.append(_series("Pareto front", x, y, [], mode="lines", line=line, hoverinfo="skip"))
    timed = [entry for entry in board.classical[problem] if hardware in entry.hardware]
    series = {min((entry.label for entry in timed), default=""): curve}
    series |= {entry.label: [point] for entry, point in list(points.items())[:MOST_METHODS]}
    theirs = {e.label for e in points if (times := e.times(hardware)) and times.self_reported}
    for label, own in series.items():
        if own:
            note = ", self-reported" * (label in theirs)
            hover = [f"error {error_text(p.error)}\n{seconds_text(p.seconds)}{note}" for p in own]
            x, y = zip(*own, strict=True)
            traces.append(
                _series(label, x, y, hover, mode="lines+markers" if own[1:] else "markers")
            )
    title = f"Seconds per instance, {MEASURES[measure]}"
    return _figure(traces, {"title": {"text": title}, "type": "log", "exponentformat": "power"})


def ladder_figure(entries: Sequence[Entry]) -> Figure | None:
    """Error against K, with a band from the best seed to the worst. Each noise has its line."""
    ladders: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.last.k):
        if entry.last.k and entry.status == "ok" and not entry.last.overrides:
            noise = f", noise {entry.last.noise:g}" if entry.last.noise else ""
            ladders[entry.label + noise].append(entry)
    traces = []
    for label, ladder in sorted(ladders.items())[:MOST_METHODS]:
        k, seeds = [e.last.k for e in ladder], [e.errors.mean(axis=1) for e in ladder]
        if any(len(means) > 1 for means in seeds):
            outline = [float(m.min()) for m in seeds] + [float(m.max()) for m in reversed(seeds)]
            band = {"mode": "lines", "fill": "toself", "opacity": 0.2, "showlegend": False}
            band |= {"fillcolor": style_of(label).colour, "hoverinfo": "skip"}
            traces.append(_series(label, k + k[::-1], outline, [], **band))
        hover = [f"K = {e.last.k}, {len(e.runs)} seeds\n{error_text(e.mean.value)}" for e in ladder]
        traces.append(_series(label, k, [e.mean.value for e in ladder], hover))
    ticks = sorted({entry.last.k for ladder in ladders.values() for entry in ladder})
    axis = {"title": {"text": "Labelled instances, K"}, "type": "log", "tickvals": ticks}
    return _figure(traces, axis) if len(ticks) > 1 else None


def ablation_figure(entries: Sequence[Entry], setting: str) -> Figure | None:
    """`cheb-otl` with one of degree, order and interval moved from its default."""
    free = {setting, "tolerance", "refit"} if setting == "interval" else {setting, "tolerance"}
    chosen = [e for e in entries if e.name == "cheb-otl" and e.last.overrides.keys() <= free]
    chosen = [e for e in chosen if e.last.instances and setting in e.last.settings]
    labels = sorted({entry.label for entry in chosen if setting in entry.last.overrides})
    traces = [_ablation([e for e in chosen if e.label == label], setting) for label in labels]
    return _figure(traces, {"title": {"text": setting.capitalize()}})


def _ablation(entries: list[Entry], setting: str) -> Figure:
    if setting == "interval":
        entries.sort(key=lambda entry: str(entry.last.overrides))
        x, mode = [_interval_text(entry.last) for entry in entries], "markers+text"
    else:
        values: dict[Entry, Any] = {entry: entry.last.settings[setting] for entry in entries}
        entries.sort(key=values.__getitem__)
        x, mode = [values[entry] for entry in entries], "lines+markers+text"
    hover = [
        "\n".join([error_text(e.mean.value), *(f"{n} {t}" for t, n in e.last.remarks.items())])
        for e in entries
    ]
    failed = [f"{e.failures / e.errors.size:.0%} failed" if e.failures else "" for e in entries]
    y = [entry.mean.value for entry in entries]
    trace = _series(entries[0].label, x, y, hover, mode=mode, text=failed)
    return trace | {"textposition": "middle right", "cliponaxis": False, "showlegend": False}


def _interval_text(record: Record) -> str:
    if not isinstance(interval := record.overrides.get("interval"), list):
        return "default" if record.settings.get("refit") else "default<br>no refit"
    ends = _text(", ".join(f"{end:g}" for end in interval))
    return f"[{ends}]<br>{'refit' if record.settings.get('refit') else 'no refit'}"


def history_figure(history: Sequence[Checkpoint], benchmark: str, quantity: str) -> Figure | None:
    """A benchmark's `seconds` or `error` over commits, oldest first, with regressions marked."""
    values: dict[str, float] = {}
    regressed = set()
    for checkpoint in history:  # A commit measured again keeps its place and its mark.
        for point in checkpoint.benchmarks:
            if point.name == benchmark and getattr(point, quantity) is not None:
                values[checkpoint.commit] = getattr(point, quantity)
                regressed |= {checkpoint.commit} if quantity in point.regressed else set()
    text = seconds_text if quantity == "seconds" else error_text
    traces = []
    looks: dict[str, Figure] = {
        benchmark: {"line": {"color": "#332288"}, "marker": {"color": "#332288", "size": 7}},
        "regression": {
            "mode": "markers",
            "marker": {"color": "#D55E00", "size": 15, "symbol": "x"},
        },
    }
    for name, more in looks.items():
        if kept := [commit for commit in values if name == benchmark or commit in regressed]:
            x = [_text(commit[:8] + "+" * commit.endswith("-dirty")) for commit in kept]
            hover = [f"{commit}\n{text(values[commit])}" for commit in kept]
            traces.append(_series(name, x, [values[commit] for commit in kept], hover, **more))
    y_axis = (
        ERROR_AXIS
        if quantity == "error"
        else {"title": {"text": "Seconds"}, "rangemode": "tozero", "exponentformat": "SI"}
    )
    return _figure(traces, {"title": {"text": "Commit"}, "type": "category"}, y_axis)
