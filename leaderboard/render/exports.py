"""The tables as CSV, Markdown and LaTeX, stamped with the problem versions."""

from collections.abc import Iterator

import polars as pl

from pipbench.leaderboard.ranking.board import SELECTED, Board
from pipbench.leaderboard.ranking.rules import TRACKS, Standing
from pipbench.leaderboard.render.markup import Table, latex_table, markdown_table, markdown_text
from pipbench.leaderboard.render.rows import (
    COLUMNS,
    Row,
    collection_title,
    overall_table,
    problem_rows,
)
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
    """A row for each entry, and one for each standing, whose problem starts with `overall`."""
    rows: list[Row] = []
    for track in board.places:
        for collection, standings in board.overall[track].items():
            name = "overall" if collection in ("papers", SELECTED) else f"overall, {collection}"
            where = {"track": track, "problem": name}
            where["problem_version"] = _versions(board, collection)
            rows += [where | _standing_row(standing) for standing in standings]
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


def _standing_row(standing: Standing) -> Row:
    entries = list(standing.entries.values())
    return {
        "method": standing.label,
        "rank": standing.rank,
        "mean": standing.score,
        "origin": entries[0].last.origin,
        "marks": "open budget" if any(entry.is_open_budget for entry in entries) else None,
    }


def _versions(board: Board, collection: str) -> str:
    problems = [problem for problem in board.collections[collection] if problem in board.entries]
    return ", ".join(f"{problem} {board.version(problem)}" for problem in problems)


def _tables(board: Board, hardware: str | None) -> Iterator[tuple[str, Table]]:
    columns = [column for column in COLUMNS[1:] if column.measure != "batched"]
    for track in (track for track in board.places if board.overall[track]):
        for name in board.overall[track]:
            caption = f"pipbench, {TRACKS[track]}: mean relative L2 error. {collection_title(name)}"
            yield (
                f"{caption}. Versions: {_versions(board, name)}.",
                overall_table(board, track, name),
            )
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
