"""The two things done to the embedded database in SQL, where MLflow's client cannot serve."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path


def follow_move(database: Path, experiment: str, artifacts: str) -> None:
    """MLflow stores artifact paths absolute, and has no call to change them after a move."""
    values = {"folder": artifacts, "experiment": experiment}
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = :folder "
            "WHERE experiment_id = :experiment AND artifact_location != :folder",
            values,
        )
        connection.execute(
            "UPDATE runs SET artifact_uri = :folder || '/' || run_uuid || '/artifacts' "
            "WHERE experiment_id = :experiment AND instr(artifact_uri, :folder || '/') != 1",
            values,
        )


def tags_by_run(database: Path, experiment: str, mark: str) -> dict[str, dict[str, str]]:
    """The tags of each live run that has `mark`. MLflow's search is twenty times slower."""
    query = (
        "SELECT run_uuid, key, value FROM tags JOIN runs USING (run_uuid) "
        "WHERE experiment_id = ? AND lifecycle_stage = 'active' AND key LIKE 'pipbench.%'"
    )
    runs: dict[str, dict[str, str]] = defaultdict(dict)
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        for run, key, value in connection.execute(query, (experiment,)):
            runs[run][key] = value
    return {run: tags for run, tags in runs.items() if mark in tags}
