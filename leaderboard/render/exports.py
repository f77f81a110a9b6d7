"""The tables as CSV, Markdown and LaTeX, stamped with the problem versions."""

from collections.abc import Iterator

import polars as pl

from pipbench.leaderboard.ranking.board import Board
from pipbench.leaderboard.ranking.rules import TRACKS
from pipbench.leaderboard.render.markup import Table, latex_table, markdown_table, markdown_text
from pipbench.leaderboard.render.rows import COLUMNS, Row, overall_table, problem_rows
from pipbench.leaderboard.render.units import MISSING, error_text

_TEXT = ("track", "problem", "problem_version", "method", "family", "status")
_AFTER = ("hardware", "marks", "authors", "notes", "reason", "commands", "origin")
CSV_SCHEMA = pl.Schema(
    dict.fromkeys(_TEXT, pl.String)
    | dict.fromkeys(("rank", "seeds"), pl.Int64)
    | dict.fromkeys(("mean", "low", "high", *(column.key for column in COLUMNS)), pl.Float64)
    | dict.fromkeys(("failures", "labels"), pl.Int64)
    | dict.fromkeys(_AFTER, pl.String)
)


def csv_text(board: Board, hardware: str | None) -> str:
    """A row for each entry, and one with the problem `overall` for each standing."""
    rows: list[Row] = []
    for track in board.places:
        for standing in board.overall[track]:
            entries = standing.entries.values()
            rows.append(
                {"track": track, "problem": "overall", "problem_version": _versions(board)}
                | {"method": standing.label, "rank": standing.rank, "mean": standing.score}
                | {"origin": next(iter(entries)).last.origin}
                | {"marks": "open budget" if any(e.is_open_budget for e in entries) else None}
            )
        for problem in board.entries:
            where = {"track": track, "problem": problem, "problem_version": board.version(problem)}
            for row in problem_rows(board, track, problem, hardware):
                lists = {key: "; ".join(row[key]) or None for key in ("marks", "commands")}
                rows.append(row | where | lists | {"hardware": hardware})
    frame = pl.DataFrame({key: [row.get(key) for row in rows] for key in CSV_SCHEMA}, CSV_SCHEMA)
    # A spreadsheet runs a cell that starts like a formula; an apostrophe makes it text.
    return frame.with_columns(
        pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    ).write_csv()


def markdown_document(board: Board, hardware: str | None) -> str:
    return "\n".join(
        f"**{markdown_text(caption)}**\n\n{markdown_table(table)}"
        for caption, table in _tables(board, hardware)
    )


def latex_document(board: Board, hardware: str | None) -> str:
    tables = [latex_table(table, caption) for caption, table in _tables(board, hardware)]
    return "\n".join(["% Needs \\usepackage{booktabs,graphicx}.", *tables])


def _versions(board: Board) -> str:
    return ", ".join(f"{problem} {board.version(problem)}" for problem in board.entries)


def _tables(board: Board, hardware: str | None) -> Iterator[tuple[str, Table]]:
    columns = [column for column in COLUMNS[1:] if column.measure != "batched"]
    for track in (track for track in board.places if board.overall[track]):
        caption = (
            f"pipbench, {TRACKS[track]}: mean relative L2 error. Versions: {_versions(board)}."
        )
        yield caption, overall_table(board, track)
        for problem in board.entries:
            table = [
                [
                    "Rank",
                    "Method",
                    "Mean error",
                    "95% interval",
                    *(c.title for c in columns),
                    "Notes",
                ]
            ]
            for row in problem_rows(board, track, problem, hardware):
                solved = row["status"] == "ok"
                table.append(
                    [
                        str(row["rank"] or MISSING),
                        row["method"],
                        error_text(row["mean"]) if solved else row["status"],
                        f"{row['low']:.1e} to {row['high']:.1e}" if solved else MISSING,
                        *(column.text(row[column.key]) for column in columns),
                        "; ".join(filter(None, [*row["marks"], row["authors"], row["notes"]])),
                    ]
                )
            if len(table) > 1:
                name = f"pipbench {problem}, version {board.version(problem)}, {TRACKS[track]}."
                yield name + (f" Times on {hardware}." if hardware else ""), table
