"""The embedded store's SQLite file, as a whole: making it, and following MLflow's upgrades."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from pipbench.core.errors import StoreError
from pipbench.core.progress import tell
from pipbench.harness.store.connection import client_for


def uri_of(database: Path) -> str:
    """SQLAlchemy unquotes a path, so it must be the one to quote it."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def create(database: Path) -> None:
    """Builds the tables under another name, since a kill halfway would ruin them for good."""
    with tempfile.TemporaryDirectory(dir=database.parent, prefix=".new-") as folder:
        fresh = Path(folder, database.name)
        client_for(uri_of(fresh)).search_experiments()
        fresh.replace(database)


def upgraded_copy(database: Path, scratch: Path) -> Path | None:
    """A copy in the installed MLflow's schema, or None if the database has that schema already.

    MLflow upgrades some databases just by opening them, and not safely. So it opens a copy.
    """
    from mlflow.exceptions import MlflowException

    _copy(database, copy := scratch / database.name)
    os.utime(copy, (0, 0))
    try:
        client_for(uri_of(copy)).search_experiments()
    except MlflowException:
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", uri_of(copy)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise StoreError(
                f"MLflow {version('mlflow')} cannot open or upgrade the store at {database}, which "
                f"is unchanged. If a newer MLflow wrote it, install that one. It says: {cause}"
            ) from None
    return copy if copy.stat().st_mtime else None


def take_upgrade(database: Path, upgraded: Path) -> None:
    backup, number = database.with_name(f"{database.name}.before-{version('mlflow')}"), 1
    while backup.exists():
        number += 1
        backup = database.with_name(f"{database.name}.before-{version('mlflow')}-{number}")
    _copy(database, backup)
    _copy(upgraded, database)
    tell(f"Upgraded the store for MLflow {version('mlflow')}. It was backed up as {backup}.")


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and safely while another process has either file open."""
    with (
        closing(sqlite3.connect(source, timeout=60)) as reader,
        closing(sqlite3.connect(target, timeout=60)) as writer,
    ):
        reader.backup(writer)
