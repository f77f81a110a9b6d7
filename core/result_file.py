"""The portable result file: a zip of `record.json` and NumPy arrays, which `np.load` opens."""

import json
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipbench.core.archives import open_archive, read_json, read_member_array, write_arrays
from pipbench.core.errors import InputError
from pipbench.core.files import replacing

FORMAT = 1
MOST_CURVE_POINTS = 500
ARRAYS = (
    "predictions",
    "off_grid",
    "parameters",
    "shown",
    "shown_predictions",
    "shown_references",
    "curve",
)

Record: TypeAlias = dict[str, Any]


class Result(NamedTuple):
    record: Record
    arrays: dict[str, NDArray[np.float64]]


def plain(value: Any) -> Any:
    """The value as it would be read back from JSON."""
    return json.loads(json.dumps(value, allow_nan=False))


def check_format(found: object, name: object) -> None:
    if found != FORMAT:
        raise InputError(f"{name} has format {found!r}; this pipbench reads format {FORMAT}.")


def add_result(archive: zipfile.ZipFile, result: Result, prefix: str = "") -> None:
    archive.writestr(f"{prefix}record.json", json.dumps(result.record, allow_nan=False))
    write_arrays(archive, result.arrays, prefix)


def result_in(
    archive: zipfile.ZipFile, name: object, prefix: str = "", arrays: Collection[str] = ARRAYS
) -> Result:
    record = read_json(archive, f"{prefix}record.json", name)
    check_format(record.get("format"), name)
    members = set(archive.namelist())
    return Result(
        record,
        {
            array: read_member_array(archive, f"{prefix}{array}.npy", name).astype(
                float, copy=False
            )
            for array in arrays
            if f"{prefix}{array}.npy" in members
        },
    )


def write_result(result: Result, folder: Path) -> Path:
    record = result.record
    path = folder / f"{record['method']}_{record['problem']}_{record['id']}.npz"
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        add_result(archive, result)
    return path


def read_result(source: Path | IO[bytes], arrays: Collection[str] = ARRAYS) -> Result:
    with open_archive(source, source) as archive:
        return result_in(archive, source, arrays=arrays)
