"""What the store needs of an MLflow database or server, through MLflow's public client alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock

from pipbench.core.errors import StoreError
from pipbench.core.files import home
from pipbench.harness.store.tracking import store_name

if TYPE_CHECKING:
    from mlflow import MlflowClient

PAGE = 1000


class Tagged(NamedTuple):
    """A run in MLflow, with pipbench's own tags."""

    run_id: str
    tags: dict[str, str]


class Writing(NamedTuple):
    client: "MlflowClient"
    experiment: str
    """The id of the one that new runs go to."""
    experiments: list[str]
    """The ids of all that are read."""
    changed: list[str]
    """Append the id of each run that is written to."""


class Backend(ABC):
    @abstractmethod
    def marked(self, mark: str) -> list[Tagged]:
        """The live runs in which the tag `mark` is true. Reading never creates an experiment."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Writing]:
        """Holds the home's lock, so that two processes never log one waiting file twice."""

    @abstractmethod
    def put_files(self, run_id: str, files: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def file(self, run_id: str, name: str) -> AbstractContextManager[Path]: ...

    @abstractmethod
    def probe(self) -> None:
        """Raises within seconds if the store cannot be reached at all."""


def home_lock() -> FileLock:
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "store.lock")


def tagged(run: Any) -> Tagged:
    tags = {name: value for name, value in run.data.tags.items() if name.startswith("pipbench.")}
    return Tagged(run.info.run_id, tags)


def search(client: "MlflowClient", experiments: Sequence[str], condition: str) -> Iterator[Any]:
    token = None
    while experiments:
        page = client.search_runs(list(experiments), condition, max_results=PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return


def found_or_made(client: "MlflowClient", name: str, artifacts: str | None) -> Any:
    from mlflow.exceptions import MlflowException

    if (experiment := client.get_experiment_by_name(name)) is None:
        try:
            return client.get_experiment(client.create_experiment(name, artifacts))
        except MlflowException:  # Another machine may have been quicker.
            if (experiment := client.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise StoreError(
            f"In the store at {store_name()}, the experiment {name!r} is deleted. Restore it, or "
            "set MLFLOW_EXPERIMENT_NAME to another."
        )
    return experiment
