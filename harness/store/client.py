"""The MLflow store: an embedded SQLite file in pipbench's home, or `MLFLOW_TRACKING_URI`.

A run is in the store once it has the tag `pipbench.complete`, which is written last. Its result
file leaves the outbox only after that, so a run that was cut short is logged again, and once.
"""

import json
import logging
import os
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

# MLflow reads these when it is imported. By default it sends telemetry, and retries a server
# that is down for four minutes.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from pipbench.core.errors import InputError, StoreError
from pipbench.core.files import home
from pipbench.core.result_file import ARRAYS, Record, Result, read_result
from pipbench.harness.store import embedded
from pipbench.harness.store.run_fields import (
    history_metrics,
    metrics_of,
    params_of,
    record_in,
    record_tags,
    tags_of,
)
from pipbench.harness.store.tracking import (
    embedded_database,
    server_trouble,
    store_name,
    tracking_uri,
)

EXPERIMENT = "pipbench"
PAGE = 1000


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (InputError, StoreError):
        raise
    except Exception as error:  # MLflow lets out those of whichever database or bucket it uses.
        cause = str(error).replace(tracking_uri() or store_name(), store_name()).partition("\n")[0]
        raise StoreError(f"The store at {store_name()} cannot be used: {cause}") from error


class Store:
    def __init__(self) -> None:
        if trouble := server_trouble():
            raise StoreError(trouble)
        logging.getLogger("mlflow.store").setLevel(logging.WARNING)
        database, uri = embedded_database(), tracking_uri()
        self._database = None if uri else database
        # Left to itself, a store with no server puts artifacts under the working directory.
        served = uri is not None and not uri.startswith("sqlite:")
        folder = (
            Path(uri.removeprefix("sqlite:///")).resolve().parent if uri and not served else home()
        )
        artifacts = None if served else (folder / "artifacts").as_uri()
        with _reporting():
            home().mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(home() / "store.lock")
            with self._lock:
                if uri is None and not database.exists():
                    _create(database)
                self._client = _client(uri or _sqlite_uri(database))
                self._experiment = self._find_experiment(artifacts)
                if uri is None:
                    embedded.follow_move(database, self._experiment, str(artifacts))

    def log_file(self, path: Path) -> None:
        """Moves a result file into the store, unless that run is there already."""
        with _reporting(), self._lock:
            if not path.exists():  # Another process emptied the outbox first.
                return
            record, arrays = read_result(path, ["curve"])
            twins = self._search(f"tags.`pipbench.id` = '{record['id']}'")
            if not any("pipbench.complete" in run.data.tags for run in twins):
                for half in twins:
                    self._client.delete_run(half.info.run_id)
                self._log(record, arrays.get("curve", []), path)
            path.unlink()

    def records(self) -> list[Record]:
        """Every complete run, oldest first, each with its MLflow id as `run_id`."""
        return self._records("pipbench.complete")

    def history(self) -> list[Record]:
        """What the regression gate has measured, oldest first."""
        return self._records("pipbench.history")

    def log_history(self, record: Record) -> None:
        """One commit's benchmarks on one kind of hardware."""
        now, labels = int(time.time() * 1000), {key: record[key] for key in ("commit", "hardware")}
        metrics = [Metric(name, value, now, 0) for name, value in history_metrics(record).items()]
        with _reporting(), self._lock:
            name, tags = f"benchmarks at {record['commit'][:8]}", record_tags(record) | labels
            run_id = self._client.create_run(self._experiment, tags=tags, run_name=name).info.run_id
            self._client.log_batch(run_id, metrics)
            self._client.set_terminated(run_id)
            self._client.set_tag(run_id, "pipbench.history", "true")

    def _records(self, mark: str) -> list[Record]:
        with _reporting():
            if self._database:
                runs = embedded.tags_by_run(self._database, self._experiment, mark)
            else:
                runs = {r.info.run_id: r.data.tags for r in self._search(f"tags.`{mark}` = 'true'")}
        records = [record_in(tags) | {"run_id": run_id} for run_id, tags in runs.items()]
        return sorted({r["id"]: r for r in records}.values(), key=lambda r: r["created"])

    def result(self, record: Record, arrays: Collection[str] = ARRAYS) -> Result:
        """The whole of one of `records()`, arrays and timing samples included."""
        with _reporting(), tempfile.TemporaryDirectory() as folder:
            path = self._client.download_artifacts(record["run_id"], "result.npz", folder)
            return read_result(Path(path), arrays)

    def _find_experiment(self, artifacts: str | None) -> str:
        experiment = self._client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            try:
                return str(self._client.create_experiment(EXPERIMENT, artifacts))
            except MlflowException:  # Another machine may have been quicker.
                if (experiment := self._client.get_experiment_by_name(EXPERIMENT)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            raise MlflowException(f"its experiment {EXPERIMENT!r} is deleted; restore or purge it")
        return str(experiment.experiment_id)

    def _search(self, condition: str) -> list[Any]:
        runs: list[Any] = []
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment], condition, max_results=PAGE, page_token=token
            )
            runs += page
            if not (token := page.token):
                return runs

    def _log(self, record: Record, curve: Any, path: Path) -> None:
        client, now = self._client, int(time.time() * 1000)
        run_id = client.create_run(
            self._experiment,
            start_time=int(datetime.fromisoformat(record["created"]).timestamp() * 1000),
            tags={"pipbench.id": record["id"]},
            run_name=f"{record['method']} on {record['problem']}",
        ).info.run_id
        metrics = [Metric(name, value, now, 0) for name, value in metrics_of(record).items()]
        metrics += [
            Metric("loss", loss, now, int(step)) for step, loss in curve if 0 <= step < 1e15
        ]
        params = [Param(*pair) for pair in params_of(record).items()]
        client.log_batch(run_id, metrics, params, [RunTag(*tag) for tag in tags_of(record).items()])
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "result.npz").write_bytes(path.read_bytes())
            Path(folder, "record.json").write_text(json.dumps(record, indent=1))
            client.log_artifacts(run_id, folder)
        client.set_terminated(run_id, "FAILED" if record["status"] == "failed" else "FINISHED")
        client.set_tag(run_id, "pipbench.complete", "true")


def _client(uri: str) -> MlflowClient:
    return MlflowClient(uri, registry_uri=uri)


def _sqlite_uri(database: Path) -> str:
    if "?" in str(database):  # It would start the URI's query, and name another file.
        raise StoreError(f"MLflow cannot keep a store at {database}, whose path has a '?'.")
    return f"sqlite:///{database}"


def _create(database: Path) -> None:
    """Builds the tables under another name, since a kill halfway would ruin them for good."""
    with tempfile.TemporaryDirectory(dir=database.parent, prefix=".new-") as folder:
        fresh = Path(folder, database.name)
        _client(_sqlite_uri(fresh)).search_experiments()
        fresh.replace(database)
