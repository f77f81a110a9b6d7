"""Keeps slow reference solutions on disk, one to a file, so that a stopped job loses none."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from pipbench.core.files import home, replacing
from pipbench.problems.statement.symbols import Floats

WITNESS = "witness.npz"


class Cache:
    """One problem's folder. A damaged file reads as missing.

    The files are trusted if they were written for the same `identity`, and for a `witness`, one
    solution computed today, that is within `slack` of this one. That last test notices a change
    that `identity` cannot see, such as one in a module that the reference imports.
    """

    def __init__(self, name: str, identity: bytes, witness: Floats, slack: float) -> None:
        root = home() / "references" / name
        earlier = _read(root / WITNESS, identity)
        if earlier is None or np.linalg.norm(earlier - witness) > slack * np.linalg.norm(witness):
            _write(root / WITNESS, identity, earlier := witness)
        self.folder = root / hashlib.sha256(identity + earlier.tobytes()).hexdigest()[:16]
        for outdated in root.glob("*/"):
            if outdated != self.folder:
                shutil.rmtree(outdated, ignore_errors=True)

    def has(self, key: bytes) -> bool:
        return self._path(key).is_file()

    def read(self, key: bytes) -> Floats | None:
        return _read(self._path(key), key)

    def write(self, key: bytes, row: Floats) -> None:
        _write(self._path(key), key, row)

    def _path(self, key: bytes) -> Path:
        return self.folder / f"{hashlib.sha256(key).hexdigest()[:24]}.npz"


def _checksum(key: bytes, row: Floats) -> str:
    return hashlib.sha256(key + repr(row.shape).encode() + row.tobytes()).hexdigest()


def _write(path: Path, key: bytes, row: Floats) -> None:
    with suppress(OSError), replacing(path) as file:  # A read-only or full home only costs time.
        np.savez(file, row=row, checksum=_checksum(key, row))


def _read(path: Path, key: bytes) -> Floats | None:
    # Damage surfaces as any of a dozen errors from zipfile, zlib and NumPy.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        row: Floats = stored["row"]
        if stored["checksum"] == _checksum(key, row):
            return row
    return None
