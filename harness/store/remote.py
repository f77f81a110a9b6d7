"""The store that `MLFLOW_TRACKING_URI` names: a tracking server, or a database used directly.

`python -m pipbench.harness.store.remote` prints why a run could not be logged there, if so.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipbench.core.errors import StoreError
from pipbench.core.files import home
from pipbench.core.record import FORMAT
from pipbench.harness.store import tracking
from pipbench.harness.store.backend import (
    Backend,
    Tagged,
    Writing,
    found_or_made,
    home_lock,
    search,
    tagged,
)
from pipbench.harness.store.connection import (
    PROBE_SECONDS,
    READ_SECONDS,
    WRITE_SECONDS,
    calling_mlflow,
    client_for,
)


class Remote(Backend):
    def __init__(self, address: tracking.Address) -> None:
        self._address = address
        if address.uri.startswith("databricks") and not (
            tracking.experiment_id() or tracking.experiment_name().startswith("/")
        ):
            raise StoreError(
                "Databricks names an experiment by its path. Set MLFLOW_EXPERIMENT_NAME to one "
                "such as /Users/YOU/pipbench."
            )
        self.probe()

    def probe(self) -> None:
        with calling_mlflow(PROBE_SECONDS):
            if self._address.kind == "database":
                _connect_once(self._address.uri)
            self._client = client_for(self._address.uri)
            self._found()

    def marked(self, mark: str) -> list[Tagged]:
        with calling_mlflow(READ_SECONDS):
            experiments = [found.experiment_id] if (found := self._found()) else []
            return list(map(tagged, search(self._client, experiments, f"tags.`{mark}` = 'true'")))

    @contextmanager
    def writing(self) -> Iterator[Writing]:
        with calling_mlflow(WRITE_SECONDS), home_lock():
            experiment = tracking.experiment_id()
            if experiment is None:
                found = found_or_made(self._client, tracking.experiment_name(), self._artifacts())
                experiment = found.experiment_id
            yield Writing(self._client, experiment, [experiment], [])

    def put_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self._client.log_artifacts(run_id, folder)

    @contextmanager
    def file(self, run_id: str, name: str) -> Iterator[Path]:
        with calling_mlflow(WRITE_SECONDS), tempfile.TemporaryDirectory() as folder:
            yield Path(self._client.download_artifacts(run_id, name, folder))

    def _found(self) -> Any:
        if experiment := tracking.experiment_id():
            return self._client.get_experiment(experiment)
        return self._client.get_experiment_by_name(tracking.experiment_name())

    def _artifacts(self) -> str | None:
        """Left to itself, a database with no server puts them under the working folder."""
        if self._address.kind == "server":
            return None
        from sqlalchemy import make_url

        url = make_url(self._address.uri)
        beside = url.drivername == "sqlite" and url.database
        return ((Path(beside).resolve().parent if beside else home()) / "artifacts").as_uri()


def _connect_once(uri: str) -> None:
    """MLflow would try a database that is down again and again, for minutes."""
    from sqlalchemy import NullPool, create_engine

    if not uri.startswith("sqlite:"):
        limit = "timeout" if uri.startswith("mssql") or "+pg8000" in uri else "connect_timeout"
        engine = create_engine(uri, poolclass=NullPool, connect_args={limit: PROBE_SECONDS})
        engine.connect().close()


def _print_trouble() -> None:
    address = tracking.tracking_address()
    assert address
    try:
        with Remote(address).writing() as (client, experiment, _, _):
            # This needs the same permission as logging a run.
            client.set_experiment_tag(experiment, "pipbench.format", str(FORMAT))
    except StoreError as error:
        print(error)


if __name__ == "__main__":
    _print_trouble()
