"""Reads one array from a MATLAB file: with SciPy up to `-v7`, and with h5py for `-v7.3`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from pipbench.core import archives
from pipbench.core.errors import InputError

REAL_CLASSES = ("double", "single")
CheckShape = Callable[[tuple[int, ...]], None]


def read_matlab(path: Path, key: str, check_shape: CheckShape) -> Any:
    """None if there is no such variable. Its shape is checked before its values are read."""
    with archives.readable(path):
        try:
            read = _from_hdf5 if h5py.is_hdf5(path) else _from_version_7
            return read(path, key, check_shape)
        except (MatReadError, TypeError, IndexError, KeyError) as error:
            raise ValueError(error) from error


def _not_real(path: Path, key: str) -> InputError:
    return InputError(f"{key} in {path} must be a full, real array of single or double.")


def _from_version_7(path: Path, key: str, check_shape: CheckShape) -> Any:
    found = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    if key not in found:
        return None
    shape, kind = found[key]
    check_shape(shape)
    if kind not in REAL_CLASSES:
        raise _not_real(path, key)
    # MATLAB stores whole doubles as integers. `mat_dtype` would also drop an imaginary part.
    array = loadmat(path, variable_names=[key])[key]
    if array.dtype.kind not in "fiu":
        raise _not_real(path, key)
    return array


def _from_hdf5(path: Path, key: str, check_shape: CheckShape) -> Any:
    with h5py.File(path, "r") as file:
        if (link := file.get(key, getlink=True)) is None:
            return None
        # Only values in this very file are read: HDF5 can also point into others.
        data = file[key] if isinstance(link, h5py.HardLink) else None
        if not isinstance(data, h5py.Dataset) or data.external or data.is_virtual:
            raise _not_real(path, key)
        kind = np.bytes_(data.attrs.get("MATLAB_class", "")).decode()
        if kind not in REAL_CLASSES or data.dtype.kind not in "fiu":
            raise _not_real(path, key)
        check_shape(data.shape[::-1])  # MATLAB writes its axes in reverse.
        return data[()].T
