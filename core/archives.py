"""Zip files of JSON and arrays, which anyone may have made. Nothing is extracted or unpickled."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from pipbench.core.errors import InputError

MOST_BYTES = 2 * 10**9
"""For a file, and for all that it unpacks to."""
MOST_JSON_BYTES = 4 * 10**6
MOST_MEMBERS = 20_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, TokenError)


@contextmanager
def readable(name: object) -> Iterator[None]:
    """Reports the many ways in which a damaged file can fail to parse as one kind of error."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name} is truncated, damaged or of the wrong kind: {error}.") from error


def checked_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is too large: the limit is {MOST_BYTES / 1e9:g} GB.")
    return path


def open_archive(source: Path | IO[bytes], name: object) -> zipfile.ZipFile:
    with readable(name):
        archive = zipfile.ZipFile(checked_file(source) if isinstance(source, Path) else source)
    if fault := _fault(archive.infolist()):
        archive.close()
        raise InputError(f"{name} is refused: {fault}.")
    return archive


def _fault(members: list[zipfile.ZipInfo]) -> str | None:
    if len(members) > MOST_MEMBERS:
        return f"it has too many members, over the limit of {MOST_MEMBERS:,}"
    if sum(member.file_size for member in members) > MOST_BYTES:
        return f"it is too large, unpacking to over the limit of {MOST_BYTES / 1e9:g} GB"
    if len({member.filename for member in members}) < len(members):
        return "two of its members have one name"
    for member in members:
        paths = (PurePosixPath(member.filename), PureWindowsPath(member.filename))
        if any(path.anchor or ".." in path.parts for path in paths):
            return f"the path {member.filename!r} escapes the archive"
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return f"{member.filename!r} is neither stored nor deflated"
    return None


def read_json(archive: zipfile.ZipFile, member: str, name: object) -> dict[str, Any]:
    if member not in archive.namelist():
        raise InputError(f"{name} has no {member}.")
    if archive.getinfo(member).file_size > MOST_JSON_BYTES:
        raise InputError(f"{member} in {name} is over the limit of {MOST_JSON_BYTES / 1e6:g} MB.")
    with readable(name), archive.open(member) as file:
        value = json.loads(file.read(MOST_JSON_BYTES + 1))
    if not isinstance(value, dict):
        raise InputError(f"{member} in {name} is not a JSON object.")
    return value


def read_array(file: IO[bytes], size: int, name: object) -> Any:
    """A .npy stream of `size` bytes. Its header is checked before any memory is set aside."""
    with readable(name):
        version = np.lib.format.read_magic(file)
        first = version == (1, 0)
        reader = (
            np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = reader(file)
        if dtype.kind not in "fiu":
            raise InputError(f"{name} holds {dtype} values, where real numbers are needed.")
        if math.prod(shape) * dtype.itemsize > size:
            raise InputError(f"{name} is truncated: it is too short for its shape {shape}.")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def read_member_array(archive: zipfile.ZipFile, member: str, name: object) -> Any:
    with readable(name), archive.open(member) as file:
        return read_array(file, archive.getinfo(member).file_size, f"{member} in {name}")


def write_arrays(archive: zipfile.ZipFile, arrays: Mapping[str, Any], prefix: str = "") -> None:
    for name, array in arrays.items():
        with archive.open(f"{prefix}{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)
