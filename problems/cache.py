"""Keeps slow reference solutions on disk, and computes them again if damaged or outdated."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from pipbench.core.files import home, replacing
from pipbench.core.progress import progress
from pipbench.problems.symbols import Floats


def cached_rows(
    name: str, identity: bytes, solve: Callable[[Floats], Floats], vectors: Floats, threads: int
) -> Floats:
    """`solve` for each of `vectors`, stacked.

    A file is trusted if it was written for the same `identity` and vectors, its contents match
    their checksum, and its first row is what `solve` gives today. That last test notices a
    change that `identity` cannot see, such as one in a module that the reference imports.
    """
    path = home() / "references" / f"{name}.npz"
    key = identity + vectors.tobytes()
    first = solve(vectors[0])
    rows = _read(path, key)
    if rows is not None and np.linalg.norm(rows[0] - first) <= 1e-12 * np.linalg.norm(first):
        return rows
    pool = ThreadPoolExecutor(min(threads, os.cpu_count() or 1))
    try:
        solved = progress(pool.map(solve, vectors[1:]), f"References, {name}", len(vectors) - 1)
        rows = np.stack([first, *solved])
    finally:
        pool.shutdown(cancel_futures=True)
    with suppress(OSError), replacing(path) as file:  # A read-only home only costs time.
        np.savez(file, rows=rows, checksum=_checksum(key, rows))
    return rows


def _checksum(key: bytes, rows: Floats) -> str:
    return hashlib.sha256(key + repr(rows.shape).encode() + rows.tobytes()).hexdigest()


def _read(path: Path, key: bytes) -> Floats | None:
    # Damage surfaces as any of a dozen errors from zipfile, zlib and NumPy.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        rows: Floats = stored["rows"]
        if stored["checksum"] == _checksum(key, rows):
            return rows
    return None
