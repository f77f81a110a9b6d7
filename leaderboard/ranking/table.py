"""Sorts a store's records into entries, keeping only the latest try at each run."""

import json
from collections.abc import Sequence

import polars as pl

from pipbench.leaderboard.ranking.entries import PUBLISHED, PUBLISHED_MARK, Entry, Record

SCHEMA = pl.Schema(
    {
        "method": pl.String,
        "family": pl.String,
        "origin": pl.String,
        "authors": pl.String,
        "problem": pl.String,
        "problem_version": pl.String,
        "split": pl.String,
        "budget": pl.String,
        "k": pl.Int64,
        "seed": pl.Int64,
        "hardware": pl.String,
        "created": pl.String,
    }
)
ENTRY = ("label", "problem", "problem_version", "split", "budget", "k", "variant")


def frame_of(records: Sequence[Record]) -> pl.DataFrame:
    """One row for each record, oldest first, with the label that it is shown under."""
    frame = pl.DataFrame({key: [record[key] for record in records] for key in SCHEMA}, SCHEMA)
    variants, settings = (
        pl.Series([json.dumps(record[key], sort_keys=True) for record in records], dtype=pl.String)
        for key in ("overrides", "settings")
    )
    submitted = pl.col("origin") == "submission"
    source = pl.when(submitted).then(pl.col("authors").fill_null("submitted"))
    # Another group's runs never replace ours, or a third group's, under the same name.
    ambiguous = (pl.col("family") != "submission") | (
        pl.col("source").n_unique().over("method") > 1
    )
    name = (
        pl.when(submitted & ambiguous)
        .then(pl.format("{} ({})", "method", "source"))
        .otherwise("method")
    )
    label = pl.when(pl.col("budget") == "long").then(pl.format("{} [long]", name)).otherwise(name)
    label = pl.when(pl.col("origin") == PUBLISHED).then(label + PUBLISHED_MARK).otherwise(label)
    frame = frame.with_columns(source=source, variant=variants, settings=settings)
    return frame.with_row_index("row").with_columns(label=label).sort("created", "row")


def rankable(frame: pl.DataFrame) -> pl.DataFrame:
    """Test-split runs beyond the smoke budget, on the newest version of each problem."""
    frame = frame.filter(pl.col("split") == "test", pl.col("budget") != "smoke")
    number = pl.col("problem_version").str.split("-").list.first().cast(pl.Int64, strict=False)
    newest = pl.col("problem_version").sort_by(number, "created").last().over("problem")
    return frame.filter(pl.col("problem_version") == newest)


def entries_of(frame: pl.DataFrame, records: Sequence[Record]) -> list[Entry]:
    current = frame.filter(pl.col("settings") == pl.col("settings").last().over(ENTRY))
    latest = current.unique([*ENTRY, "seed", "hardware"], keep="last", maintain_order=True)
    groups = latest.group_by(ENTRY, maintain_order=True).agg("row").select("label", "row")
    return [Entry(label, [records[row] for row in rows]) for label, rows in groups.iter_rows()]
