"""The store in pipbench's home: an SQLite file for MLflow, with the runs' files beside it."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pipbench.core.files import replacing
from pipbench.harness.store import database, tracking
from pipbench.harness.store.backend import (
    Backend,
    Tagged,
    Writing,
    found_or_made,
    home_lock,
    search,
    tagged,
)
from pipbench.harness.store.connection import READ_SECONDS, calling_mlflow, client_for
from pipbench.harness.store.index import Index, Line

if TYPE_CHECKING:
    from mlflow import MlflowClient


class Embedded(Backend):
    """MLflow fixes an experiment's folder as an absolute path. So files are found from the home,
    wherever that is now, and after a move new runs go to an experiment marked as moved."""

    def __init__(self) -> None:
        self._database = tracking.embedded_database()
        self._artifacts, self._index = self._database.with_name("artifacts"), Index(self._database)

    def probe(self) -> None:
        pass

    def marked(self, mark: str) -> list[Tagged]:
        if not self._database.exists():
            return []
        with calling_mlflow(READ_SECONDS), ExitStack() as stack:
            with suppress(OSError):  # In a read-only home there is no lock, and no need of one.
                stack.enter_context(home_lock())
            lines = self._index.read() if self._index.is_current() else self._reindexed()
        return [run for name, run in lines if run.tags.get(mark) == "true" and _is_read(name)]

    @contextmanager
    def writing(self) -> Iterator[Writing]:
        with calling_mlflow(READ_SECONDS), home_lock():
            if not self._database.exists():
                database.create(self._database)
                self._index.write([])
            elif not self._index.is_current():
                self._reindexed()
            was_current, client = self._index.is_current(), self._client(self._database)
            experiment, names = self._experiment(client), _experiment_names(client)
            writing = Writing(client, experiment, [e for e in names if _is_read(names[e])], [])
            yield writing
            if was_current:
                runs = map(client.get_run, writing.changed)
                lines = [Line(names[run.info.experiment_id], tagged(run)) for run in runs]
                self._index.write(lines, append=True)

    def put_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            with self.file(run_id, name) as path, replacing(path) as file:
                file.write(content)

    @contextmanager
    def file(self, run_id: str, name: str) -> Iterator[Path]:
        yield self._artifacts / run_id / "artifacts" / name

    def _client(self, path: Path) -> "MlflowClient":
        return client_for(database.uri_of(path))

    def _reindexed(self) -> list[Line]:
        """Every run, from MLflow. First upgrades the database, or in a read-only home a copy."""
        with tempfile.TemporaryDirectory(prefix="pipbench-") as scratch:
            upgraded = database.upgraded_copy(self._database, Path(scratch))
            if upgraded and os.access(self._database.parent, os.W_OK):
                database.take_upgrade(self._database, upgraded)
                upgraded = None
            client = self._client(upgraded or self._database)
            names = _experiment_names(client)
            runs = search(client, list(names), "")
            lines = [Line(names[run.info.experiment_id], tagged(run)) for run in runs]
        self._index.write(lines)
        return lines

    def _experiment(self, client: "MlflowClient") -> str:
        name, folder = tracking.experiment_name(), self._artifacts.as_uri()
        experiment = found_or_made(client, name, folder)
        if experiment.artifact_location != folder:
            place = hashlib.sha256(folder.encode()).hexdigest()[:6]
            experiment = found_or_made(client, f"{name} (moved {place})", folder)
        return str(experiment.experiment_id)


def _experiment_names(client: "MlflowClient") -> dict[str, str]:
    return {each.experiment_id: each.name for each in client.search_experiments(max_results=50_000)}


def _is_read(experiment: str) -> bool:
    """A variable that was set for another project must not hide what was logged without it."""
    name = re.sub(r" \(moved \w{6}\)$", "", experiment)
    return name in (tracking.EXPERIMENT, tracking.experiment_name())
