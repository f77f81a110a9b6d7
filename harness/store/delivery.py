"""Where a finished run goes: always to a file first, and from the outbox on to MLflow."""

import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pipbench.core.errors import InputError, StoreError
from pipbench.core.files import home
from pipbench.core.result_file import Record, Result, read_result, write_result
from pipbench.harness.store.tracking import (
    embedded_database,
    server_trouble,
    store_name,
    tracking_uri,
)

if TYPE_CHECKING:
    from pipbench.harness.store.client import Store


def outbox() -> Path:
    """Result files that have not reached their store yet. Those for a server wait for a server."""
    return home() / ("outbox-server" if tracking_uri() else "outbox")


def writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Destination:
    """A folder, or with None the store. Made before training, so that it can refuse in time."""

    def __init__(self, out: str | Path | None) -> None:
        self.tracked = out is None
        if self.tracked and find_spec("mlflow") is None:
            raise InputError("MLflow is not installed. Pass --out DIR to write a result file.")
        self.folder = writable(outbox() if out is None else Path(out).expanduser())
        if self.tracked and (trouble := server_trouble()):
            tell(f"{trouble} Results will wait in {self.folder}.")

    def known(self) -> list[Record]:
        """The records that are there already."""
        records = []
        if self.tracked:
            with suppress(StoreError):
                return open_store().records()
            tell("The store cannot be read, so only the results that wait for it count as done.")
        for path in self.folder.glob("*.npz"):
            with suppress(InputError):  # A damaged or foreign file is not a finished run.
                records.append(read_result(path, arrays=()).record)
        return records

    def deliver(self, result: Result) -> str:
        """Says where the result is now."""
        path = write_result(result, self.folder)
        if not self.tracked:
            return f"Wrote {path}"
        try:
            open_store()
        except StoreError as error:
            tell(
                f"{error} The result is kept, and the next command that reaches the store logs it."
            )
            return f"Kept in {path}"
        return f"Logged to {store_name()}"


def open_store() -> "Store":
    """The store, after logging whatever was waiting for it."""
    from pipbench.harness.store.client import Store

    store = Store()
    for path in sorted(outbox().glob("*.npz")):
        try:
            store.log_file(path)
        except InputError as error:
            tell(f"{error} It is set aside as {path.replace(path.with_suffix('.damaged'))}.")
    return store


def existing_store() -> "Store | None":
    """For commands that only read: None if nothing was ever stored, and then none is made."""
    exists = tracking_uri() or embedded_database().exists() or any(outbox().glob("*.npz"))
    return open_store() if exists else None
