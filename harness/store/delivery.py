"""Where a finished run goes: always to a file first, and from the outbox on to MLflow."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipbench.core.errors import InputError, StoreError
from pipbench.core.files import home, writable
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.core.result_file import Result, read_result, write_result
from pipbench.harness.store.tracking import store_name, tracking_address

if TYPE_CHECKING:
    from pipbench.harness.running.references import References
    from pipbench.harness.store.client import Store


class Receipt(NamedTuple):
    text: str
    """Where the result is now."""
    is_delivered: bool
    needs_attention: bool = False
    """It is neither delivered nor waiting, so no later command will log it."""


def outbox() -> Path:
    """Result files that have not reached their store yet. Those for a server wait for a server."""
    return home() / ("outbox-server" if tracking_address() else "outbox")


class Destination:
    """A folder, or with None the store. Made before training, so that it can refuse in time."""

    def __init__(self, out: str | Path | None) -> None:
        self.tracked = out is None
        if self.tracked and find_spec("mlflow") is None:
            raise InputError("MLflow is not installed. Pass --out DIR to write a result file.")
        self.folder = writable(outbox() if out is None else Path(out).expanduser())
        if self.tracked and tracking_address() and (trouble := _server_trouble()):
            tell(f"{trouble} Results will wait in {self.folder}.")

    def known(self) -> list[Record]:
        """The records that are there already, or on their way."""
        records = []
        if self.tracked:
            try:
                records = open_store().records()
            except StoreError:
                tell("The store cannot be read, so only the results that wait count as done.")
        for path in self.folder.glob("*.npz"):
            with suppress(InputError):  # A damaged or foreign file is not a finished run.
                records.append(read_result(path, arrays=()).record)
        return records

    def deliver(self, result: Result, references: "References") -> Receipt:
        """Never raises for a fault of the disk or the store, so the scores can still be shown."""
        try:
            path = write_result(result, self.folder)
        except OSError as error:
            return _rescued(result, f"Cannot write to {self.folder}: {error.strerror or error}.")
        if not self.tracked:
            return Receipt(f"Wrote {path}", True)
        try:
            store = open_store()
            if not path.exists():
                store.carry_over(references)
        except StoreError as error:
            tell(str(error))
        if path.exists():
            later = "The next command that reaches the store logs it."
            return Receipt(f"Kept in {path}. {later}", False)
        return Receipt(f"Logged to {store_name()}", True)


def _rescued(result: Result, fault: str) -> Receipt:
    try:
        path = write_result(result, Path(tempfile.mkdtemp(prefix="pipbench-result-")))
    except OSError:
        return Receipt(f"{fault} The result could not be saved anywhere.", False, True)
    return Receipt(f"{fault} Make room, and then run: pipbench add {path}", False, True)


def _server_trouble() -> str:
    """Asked in another process, so that MLflow does not count towards the run's peak memory."""
    command = [sys.executable, "-P", "-m", "pipbench.harness.store.remote"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def open_store() -> "Store":
    """The store, after logging whatever waits for it. A file that it refuses holds up nothing."""
    from pipbench.harness.store.client import Store

    store, troubles = Store(), []
    for path in sorted(outbox().glob("*.npz")):
        try:
            store.log_file(path)
        except InputError as error:
            with suppress(OSError):
                tell(f"{error} It is set aside as {path.replace(path.with_suffix('.damaged'))}.")
        except StoreError as error:
            store.backend.probe()
            troubles.append(str(error))
    for trouble in dict.fromkeys(troubles):
        tell(f"{trouble} Still waiting in {outbox()}: {troubles.count(trouble)}.")
    return store
