"""Large stores for tests and benchmarks, made far faster than by logging each run."""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from pipbench.harness.records import new_stamp
from pipbench.harness.results import Record
from pipbench.harness.run_fields import metrics_of, params_of, tags_of

METRIC = "key, value, run_uuid, timestamp, step, is_nan"


def multiply_runs(database: Path, records: Iterable[Record]) -> None:
    """Adds each record as a run that shares the artifacts of the run named by its `run_id`."""
    with closing(sqlite3.connect(database)) as connection, connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(runs)")]
        copied = ", ".join("?" if column == "run_uuid" else column for column in columns)
        for original in records:
            record, run = original | new_stamp(), uuid.uuid4().hex
            connection.execute(
                f"INSERT INTO runs SELECT {copied} FROM runs WHERE run_uuid = ?",
                (run, record.pop("run_id")),
            )
            marks = {"pipbench.id": record["id"], "pipbench.complete": "true"}
            for into, values in (
                ("tags (key, value, run_uuid) VALUES (?, ?, ?)", tags_of(record) | marks),
                ("params (key, value, run_uuid) VALUES (?, ?, ?)", params_of(record)),
                (f"latest_metrics ({METRIC}) VALUES (?, ?, ?, 0, 0, 0)", metrics_of(record)),
            ):
                connection.executemany(f"INSERT INTO {into}", [(*x, run) for x in values.items()])
