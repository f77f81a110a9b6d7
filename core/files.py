"""Where pipbench keeps its state, and how it writes a file without ever leaving half of one."""

import os
import tempfile
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pipbench.core.errors import InputError

MOST_TOML_BYTES = 10**6


def home() -> Path:
    return Path(os.environ.get("PIPBENCH_HOME") or ".pipbench").expanduser().resolve()


def writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no {kind} {path}.")
    if path.stat().st_size > MOST_TOML_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_TOML_BYTES / 1e6:g} MB for a {kind}.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a scratch file that takes the name `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
