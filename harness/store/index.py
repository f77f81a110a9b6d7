"""A copy of the embedded store's tags, since MLflow's search takes seconds on thousands of runs.

MLflow's database stays the truth. The index counts only while that file is just as pipbench left
it, so after any other change, such as deleting a run in MLflow's UI, it is built again.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pipbench.core.files import replacing
from pipbench.harness.store.backend import Tagged


class Line(NamedTuple):
    experiment: str
    run: Tagged


class Index:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._lines, self._stamp = (
            database.with_name(f"index.{end}") for end in ("jsonl", "stamp")
        )

    def is_current(self) -> bool:
        with suppress(OSError):
            return self._database.exists() and self._stamp.read_bytes() == self._state()
        return False

    def read(self) -> list[Line]:
        """A later line for a run takes the place of an earlier one."""
        with self._lines.open("rb") as file:
            rows = list(map(json.loads, file))
        return list({run: Line(name, Tagged(run, tags)) for name, run, tags in rows}.values())

    def write(self, lines: Iterable[Line], *, append: bool = False) -> None:
        """If it cannot be written, reading is only slower."""
        text = "".join(json.dumps([line.experiment, *line.run]) + "\n" for line in lines)
        with suppress(OSError):
            with self._lines.open("ab") if append else replacing(self._lines) as file:
                file.write(text.encode())
            with replacing(self._stamp) as file:
                file.write(self._state())

    def _state(self) -> bytes:
        log = self._database.with_name(f"{self._database.name}-wal")
        files = [file.stat() for file in (self._database, log, self._lines) if file.exists()]
        return json.dumps([version("mlflow"), [(f.st_size, f.st_mtime_ns) for f in files]]).encode()
