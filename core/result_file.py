"""The portable result file: a zip of `record.json` and NumPy arrays, which `np.load` opens."""

import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipbench.core.archives import open_archive, read_json, read_member_array, write_arrays
from pipbench.core.codec import to_json
from pipbench.core.files import replacing
from pipbench.core.migrations import read_record
from pipbench.core.record import Record

RECORD = "record.json"
MOST_CURVE_POINTS = 500
PICTURE_ARRAYS = ("parameters", "shown", "shown_predictions", "shown_references")
ARRAYS = ("predictions", "off_grid", "out_of_range", "curve", *PICTURE_ARRAYS)

Arrays: TypeAlias = dict[str, NDArray[np.float64]]


class Result(NamedTuple):
    record: Record
    arrays: Arrays


def add_result(archive: zipfile.ZipFile, result: Result, prefix: str = "") -> None:
    archive.writestr(prefix + RECORD, to_json(result.record))
    write_arrays(archive, result.arrays, prefix)


def arrays_in(
    archive: zipfile.ZipFile, name: object, prefix: str = "", wanted: Collection[str] = ARRAYS
) -> Arrays:
    members = {array: f"{prefix}{array}.npy" for array in wanted}
    present = set(archive.namelist())
    return {
        array: read_member_array(archive, member, name).astype(float, copy=False)
        for array, member in members.items()
        if member in present
    }


def write_result(result: Result, folder: Path) -> Path:
    record = result.record
    path = folder / f"{record.method}_{record.problem}_{record.id}.npz"
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        add_result(archive, result)
    return path


def read_result(
    source: Path | IO[bytes],
    arrays: Collection[str] = ARRAYS,
    reader: Callable[[dict[str, Any], object], Record] = read_record,
) -> Result:
    with open_archive(source, source) as archive:
        record = reader(read_json(archive, RECORD, source), source)
        return Result(record, arrays_in(archive, source, wanted=arrays))
