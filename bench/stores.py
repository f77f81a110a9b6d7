"""Large stores for tests and benchmarks.

Logging 5,000 runs through MLflow takes minutes, so this, unlike pipbench, writes to its tables.
"""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

import numpy as np

from pipbench.core.files import home
from pipbench.core.record import Record, new_id, now
from pipbench.harness import run
from pipbench.harness.store.delivery import open_store
from pipbench.harness.store.run_fields import COMPLETE, ID, metrics_of, params_of, tags_of

METRIC = "key, value, run_uuid, timestamp, step, is_nan"


def multiply_runs(records: Iterable[Record]) -> None:
    """Adds each record as a new run, which shares the files of the stored run that has its id."""
    store = open_store()
    store.records()
    with closing(sqlite3.connect(home() / "mlflow.db")) as connection, connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(runs)")]
        copied = ", ".join("?" if column == "run_uuid" else column for column in columns)
        for original in records:
            record, key = replace(original, id=new_id(), created=now()), uuid.uuid4().hex
            run_id = store.run_ids[original.id]
            connection.execute(
                f"INSERT INTO runs SELECT {copied} FROM runs WHERE run_uuid = ?", (key, run_id)
            )
            (home() / "artifacts" / key).symlink_to(run_id)
            marks = {ID: record.id, COMPLETE: "true"}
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
        errors = np.array(record.error.per_instance) * 10 ** random.uniform(-6, 0)
        copies.append(
            replace(
                record,
                method=f"method-{number // 30}",
                k=(4, 8, 32)[number // 2 % 3],
                seed=number // 6 % 5,
                error=replace(record.error, per_instance=errors.tolist()),
            )
        )
    multiply_runs(copies)
