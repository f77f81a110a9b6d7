"""`pipbench leaderboard`."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pipbench.core.errors import InputError, StoreError, choose, unknown
from pipbench.core.files import home, replacing, writable
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.methods.registry import get_method
from pipbench.problems.registry import COLLECTIONS, PROBLEMS, get_problem

EMPTY = (
    "No ranked runs yet. Make one with: pipbench run --method pil --problem helmholtz\n"
    "Smoke-budget and validation runs, and runs with --set, are never ranked."
)


def leaderboard(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder to write. [default: in pipbench's home]"),
    ] = None,
    methods: Annotated[
        list[str] | None, typer.Option("--method", "-m", help="Show only these.")
    ] = None,
    problems: Annotated[
        list[str] | None, typer.Option("--problem", "-p", help="Rank on only these.")
    ] = None,
    track: Annotated[str | None, typer.Option(help="full or few-shot. [default: both]")] = None,
    hardware: Annotated[
        str | None,
        typer.Option(help="Part of the name of the hardware whose times the exported tables give."),
    ] = None,
    published: common.PublishedOption = True,
) -> None:
    """Print the ranking, and write it as index.html and as CSV, Markdown and LaTeX tables."""
    from pipbench.core.result_file import PICTURE_ARRAYS, Arrays
    from pipbench.harness.store.delivery import open_store
    from pipbench.leaderboard.published import read_arrays, read_records
    from pipbench.leaderboard.ranking.board import make_board
    from pipbench.leaderboard.ranking.rules import TRACKS
    from pipbench.leaderboard.render import exports
    from pipbench.leaderboard.render.page import render_page
    from pipbench.leaderboard.render.rows import collection_title, overall_table

    tracks = [choose("track", track, TRACKS)] if track else []
    folder, store = writable(output) if output else _default_folder(), open_store()
    own, history = store.records(), store.history()
    records = own + read_records() if published else own

    def picked(key: str, names: list[str], known: Any = ()) -> list[str]:
        choices = dict.fromkeys([*known, *(getattr(record, key) for record in records)])
        return list(dict.fromkeys(choose(key, name, choices) for name in names))

    def arrays_of(record: Record) -> Arrays | None:
        if record.origin == "published":
            return read_arrays(record)
        with suppress(StoreError, InputError):
            return store.result(record, PICTURE_ARRAYS).arrays
        tell(f"The predictions of run {record.id} cannot be read, so it has no pictures.")
        return None

    board = make_board(
        records,
        COLLECTIONS,
        methods=picked("method", [common.name_of(m, get_method) for m in methods or []]),
        problems=picked(
            "problem", [common.name_of(p, get_problem) for p in problems or []], PROBLEMS.built_in
        ),
        tracks=tracks,
    )
    timed = _hardware(hardware, list(board.hardware), board.own_hardware)
    for name, text in {
        "index.html": render_page(board, arrays_of, history),
        "leaderboard.csv": exports.csv_text(board, timed),
        "leaderboard.md": exports.markdown_document(board, timed),
        "leaderboard.tex": exports.latex_document(board, timed),
    }.items():
        with replacing(folder / name) as file:
            file.write(text.encode())
    ranked = [(key, collection) for key in board.overall for collection in board.overall[key]]
    for key, collection in ranked:
        typer.echo(f"{TRACKS[key]}: mean relative L2 error. {collection_title(collection)}.")
        common.print_table(overall_table(board, key, collection))
        typer.echo()
    if not ranked:
        typer.echo(EMPTY)
    tell(f"Wrote {folder / 'index.html'}, and the tables beside it.")


def _default_folder() -> Path:
    try:
        return writable(home() / "leaderboard")
    except InputError as error:
        tell(f"{error} Using a temporary folder; name another with --output.")
        return Path(tempfile.mkdtemp(prefix="pipbench-leaderboard-"))


def _hardware(part: str | None, names: list[str], own: set[str]) -> str | None:
    """A part of a name means one's own hardware, if it can."""
    if part is None:
        return names[0] if names else None
    matches = [part] if part in names else [name for name in names if part.lower() in name.lower()]
    matches = [name for name in matches if name in own] or matches
    if len(matches) != 1:
        raise unknown("or ambiguous hardware", part, names)
    return matches[0]
