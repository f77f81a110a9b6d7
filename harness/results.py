"""The portable result file: a zip of `record.json` and NumPy arrays, which `np.load` opens."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipbench.problems.files import replacing

FORMAT = 1

Record: TypeAlias = dict[str, Any]


class Result(NamedTuple):
    record: Record
    arrays: dict[str, NDArray[np.float64]]


def plain(value: Any) -> Any:
    """The value as it would be read back from JSON."""
    return json.loads(json.dumps(value, allow_nan=False))


def write_result(result: Result, folder: Path) -> Path:
    record = result.record
    path = folder / f"{record['method']}_{record['problem']}_{record['id']}.npz"
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("record.json", json.dumps(record, allow_nan=False))
        for name, array in result.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return path


def read_result(path: Path) -> Result:
    with np.load(path, allow_pickle=False) as archive:
        arrays = {name: archive[name] for name in archive.files if name != "record.json"}
        return Result(json.loads(archive["record.json"]), arrays)
