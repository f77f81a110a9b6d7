"""Keeps slow reference solutions on disk, and computes them again if damaged or outdated."""

import hashlib
import shutil
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

import numpy as np

from pipbench.core.files import home, replacing
from pipbench.core.progress import progress
from pipbench.problems.statement.symbols import Floats

Solve = Callable[[Floats], Floats]
Workers = Callable[[int], AbstractContextManager[tuple[Solve, int]]]
"""For a number of instances: what solves one, and how many threads may call it at once."""


def cached_rows(
    name: str, identity: bytes, solve: Solve, vectors: Floats, workers: Workers
) -> Floats:
    """`solve` for each of `vectors`, stacked.

    A file is trusted if it was written for the same `identity` and vectors, its contents match
    their checksum, and its first row is what `solve` gives today. That last test notices a
    change that `identity` cannot see, such as one in a module that the reference imports.
    """
    path = home() / "references" / f"{name}.npz"
    key = hashlib.sha256(identity + vectors.tobytes()).digest()
    first = solve(vectors[0])
    rows = _read(path, key)
    if rows is not None and np.linalg.norm(rows[0] - first) <= 1e-12 * np.linalg.norm(first):
        return rows
    unfinished = path.with_suffix(".unfinished")
    with closing(_resumed(unfinished, key + first.tobytes(), vectors[1:], workers)) as rest:
        rows = np.stack([first, *progress(rest, f"References, {name}", len(vectors) - 1)])
    if _write(path, key, rows):
        shutil.rmtree(unfinished, ignore_errors=True)
    return rows


def _resumed(
    folder: Path, key: bytes, vectors: Floats, workers: Workers
) -> Generator[Floats, None, None]:
    """Each row is written as soon as it is known, so a job that is stopped loses none."""
    places = [(folder / f"{n}.npz", key + vector.tobytes()) for n, vector in enumerate(vectors)]
    known = [_read(*place) for place in places]
    with workers(sum(row is None for row in known)) as (solve, threads):

        def row_of(number: int) -> Floats:
            if (row := known[number]) is None:
                _write(*places[number], row := solve(vectors[number]))
            return row

        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(row_of, range(len(vectors)))
        finally:
            pool.shutdown(cancel_futures=True)


def _checksum(key: bytes, rows: Floats) -> str:
    return hashlib.sha256(key + repr(rows.shape).encode() + rows.tobytes()).hexdigest()


def _write(path: Path, key: bytes, rows: Floats) -> bool:
    try:
        with replacing(path) as file:
            np.savez(file, rows=rows, checksum=_checksum(key, rows))
    except OSError:  # A read-only or full home only costs time.
        return False
    return True


def _read(path: Path, key: bytes) -> Floats | None:
    # Damage surfaces as any of a dozen errors from zipfile, zlib and NumPy.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        rows: Floats = stored["rows"]
        if stored["checksum"] == _checksum(key, rows):
            return rows
    return None
