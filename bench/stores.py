"""Large stores for tests and benchmarks, made far faster than by logging each run."""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from pipbench.core.files import home
from pipbench.core.result_file import Record
from pipbench.harness import run
from pipbench.harness.running.records import new_stamp
from pipbench.harness.store.delivery import open_store
from pipbench.harness.store.run_fields import metrics_of, params_of, tags_of

METRIC = "key, value, run_uuid, timestamp, step, is_nan"


def multiply_runs(database: Path, records: Iterable[Record]) -> None:
    """Adds each record as a run that shares the artifacts of the run named by its `run_id`."""
    with closing(sqlite3.connect(database)) as connection, connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(runs)")]
        copied = ", ".join("?" if column == "run_uuid" else column for column in columns)
        for original in records:
            record, key = original | new_stamp(), uuid.uuid4().hex
            connection.execute(
                f"INSERT INTO runs SELECT {copied} FROM runs WHERE run_uuid = ?",
                (key, record.pop("run_id")),
            )
            marks = {"pipbench.id": record["id"], "pipbench.complete": "true"}
            for into, values in (
                ("tags (key, value, run_uuid) VALUES (?, ?, ?)", tags_of(record) | marks),
                ("params (key, value, run_uuid) VALUES (?, ?, ?)", params_of(record)),
                (f"latest_metrics ({METRIC}) VALUES (?, ?, ?, 0, 0, 0)", metrics_of(record)),
            ):
                connection.executemany(f"INSERT INTO {into}", [(*x, key) for x in values.items()])


def fill_store(runs: int) -> None:
    """Fills the home's store with runs of `interpolation`, copied under many names and seeds."""
    for problem in ("poisson", "helmholtz"):
        run("interpolation", problem, k=4)
    originals, random, copies = open_store().records(), np.random.RandomState(0), []
    for number in range(runs - len(originals)):
        record = originals[number % 2]
        errors = np.array(record["error"]["per_instance"]) * 10 ** random.uniform(-6, 0)
        changes = {"method": f"method-{number // 30}", "k": (4, 8, 32)[number // 2 % 3]}
        changes |= {
            "seed": number // 6 % 5,
            "error": record["error"] | {"per_instance": errors.tolist()},
        }
        copies.append(record | changes)
    multiply_runs(home() / "mlflow.db", copies)
