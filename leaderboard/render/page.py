"""The leaderboard as one HTML file that needs nothing else."""

import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import product
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from pipbench.core.history import Checkpoint
from pipbench.core.privacy import without_paths
from pipbench.core.record import Record
from pipbench.core.result_file import Arrays, Result
from pipbench.leaderboard.ranking.board import Board
from pipbench.leaderboard.ranking.cost import MEASURES
from pipbench.leaderboard.ranking.entries import Entry, unmarked
from pipbench.leaderboard.ranking.rules import CLIP, TRACKS
from pipbench.leaderboard.render import figures
from pipbench.leaderboard.render.fields import field_data
from pipbench.leaderboard.render.rows import COLUMNS, cell_text, collection_title, problem_rows
from pipbench.leaderboard.render.style import heat, style_of

ArraysOf = Callable[[Record], Arrays | None]
"""Fetches a run's arrays that `PICTURE_ARRAYS` names, or gives None if they cannot be had."""

MOST_PICTURED = 12
"""Entries for each problem and track, the best first, beside the published ones."""


def _asset(name: str) -> str:
    return files("pipbench.leaderboard.render").joinpath(f"assets/{name}").read_text("utf-8")


def _subscripts(text: str) -> Markup:
    return Markup(re.sub(r"\bu_([a-z]+)", r"u<sub>\1</sub>", str(escape(text))))


def render_page(board: Board, arrays_of: ArraysOf, history: Sequence[Checkpoint] = ()) -> str:
    hardware = list(dict.fromkeys([*board.hardware, *(record.hardware for record in history)]))
    fields: dict[str, Any] = {}
    sections = [_section(board, problem, hardware, arrays_of, fields) for problem in board.entries]
    benchmarks = sorted({point.name for record in history for point in record.benchmarks})
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["subscripts"] = _subscripts
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("page.html")).render(
        board=board,
        tracks={track: TRACKS[track] for track in board.places},
        first_track=next((track for track in board.places if board.overall[track]), None),
        hardware=hardware,
        measures=MEASURES,
        columns=COLUMNS,
        clip=CLIP,
        sections=sections,
        fields=fields,
        benchmarks=benchmarks,
        history=_history(history, hardware, benchmarks),
        heat=heat,
        style_of=style_of,
        unmarked=unmarked,
        published=_provenance(board.published, hardware),
        without_paths=without_paths,
        cell_text=cell_text,
        collection_title=collection_title,
        css=_asset("page.css"),
        scripts=[get_plotlyjs(), _asset("instances.js"), _asset("page.js")],
    )


def _section(
    board: Board, problem: str, hardware: list[str], arrays_of: ArraysOf, fields: dict[str, Any]
) -> dict[str, Any]:
    entries, machines = board.entries[problem], list(enumerate(hardware))
    used = {name for entry in entries for name in entry.hardware}
    # One table without times serves all the hardware that never ran this problem.
    tables: list[tuple[list[int], str | None]]
    tables = [([number], name) for number, name in machines if name in used]
    if (others := [number for number, name in machines if name not in used]) or not machines:
        tables.append((others, None))
    pictured: dict[str, list[Any]] = {track: [] for track in board.places}
    for track, places in board.places.items():
        for entry in _pictured([entry for _, entry in places[problem] if entry.status == "ok"]):
            run = next(run for run in entry.runs if run.status == "ok")
            if run.id not in fields and (arrays := arrays_of(run)):
                fields[run.id] = field_data(Result(run, arrays)) | {
                    "colour": style_of(entry.label).colour
                }
            if run.id in fields:
                pictured[track].append((run.id, entry.label))
    return {
        "name": problem,
        "version": board.version(problem),
        "statement": entries[0].last.statement,
        "tables": [
            (track, numbers, problem_rows(board, track, problem, name))
            for track, (numbers, name) in product(board.places, tables)
        ],
        "costs": [
            (
                track,
                numbers,
                measure,
                name and figures.cost_figure(board, track, problem, name, measure),
            )
            for track, (numbers, name), measure in product(board.places, tables, MEASURES)
        ],
        "ladder": figures.ladder_figure(entries),
        "ablations": [
            figure
            for setting in ("degree", "order", "interval")
            if (figure := figures.ablation_figure(entries, setting))
        ],
        "pictured": pictured,
    }


def _pictured(solved: list[Entry]) -> list[Entry]:
    """One's own entries come first, and stand in for published ones of the same name."""
    own = [entry for entry in solved if not entry.is_published][:MOST_PICTURED]
    names = {entry.name for entry in own}
    return own + [entry for entry in solved if entry.is_published and entry.name not in names]


def _provenance(records: Sequence[Record], hardware: list[str]) -> dict[str, list[str]]:
    """The commits of the published runs, for each kind of hardware."""
    commits: dict[str, set[str]] = {name: set() for name in hardware}
    for record in records:
        if record.hardware and record.environment.commit:
            commits[record.hardware].add(record.environment.commit[:10])
    return {name: sorted(found) for name, found in commits.items() if found}


def _history(
    history: Sequence[Checkpoint], hardware: list[str], benchmarks: list[str]
) -> list[Any]:
    views = []
    for (number, name), (index, benchmark) in product(enumerate(hardware), enumerate(benchmarks)):
        own = [record for record in history if record.hardware == name]
        pair = [figures.history_figure(own, benchmark, q) for q in ("seconds", "error")]
        views.append((number, index, [figure for figure in pair if figure]))
    return views
