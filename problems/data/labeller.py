"""Gives the reference solutions that a job asks for, and computes no others."""

import inspect
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipbench.core.errors import InputError, describe
from pipbench.core.progress import progress
from pipbench.problems.references import workers
from pipbench.problems.references.cache import Cache
from pipbench.problems.registry import PROBLEMS
from pipbench.problems.statement.symbols import Floats

if TYPE_CHECKING:
    from pipbench.problems.data.problem import Problem

VALUES_IN_A_BLOCK = 2**22
MOST_BYTES_KEPT = 2**27
BATCH = 32
LEAST_SLACK = 1e-12


class Labels(NamedTuple):
    """Reference solutions: (instances, points), and for a system (instances, points, scored)."""

    grid: Floats
    midpoints: Floats | None
    """Only for the test and validation splits, and not of a `Stored` reference."""


class Labeller:
    """Made anew for each job, since the code behind a user's problem can change between two."""

    def __init__(self, problem: "Problem") -> None:
        self.problem = problem
        self._kept: dict[bytes, Floats] = {}
        self._room = MOST_BYTES_KEPT

    def labels(self, split: str, numbers: Sequence[int]) -> Labels:
        return self._stacked(split, self._rows(split, numbers), len(numbers))

    def blocks(self, split: str, count: int) -> Iterator[tuple[slice, Labels]]:
        """The first `count`, in parts that take little memory, each with its place among them."""
        size = max(1, VALUES_IN_A_BLOCK // self.problem.values_on_grid)
        rows = self._rows(split, range(count))
        for start in range(0, count, size):
            stop = min(start + size, count)
            yield slice(start, stop), self._stacked(split, rows, stop - start)

    def prepare(self, split: str, numbers: Sequence[int]) -> None:
        """So that a fault shows now, and a slow reference is on disk."""
        for _ in self._rows(split, numbers):
            pass

    def _stacked(self, split: str, rows: Iterator[Floats], count: int) -> Labels:
        problem, on_grid = self.problem, len(self.problem.grid)
        between = len(problem.midpoints) if problem.has_midpoints(split) else 0
        values = np.empty((count, on_grid + between, *problem.equation.value_shape))
        for number, row in enumerate(islice(rows, count)):
            values[number] = row
        return Labels(values[:, :on_grid], values[:, on_grid:] if between else None)

    def _rows(self, split: str, numbers: Sequence[int]) -> Iterator[Floats]:
        problem = self.problem
        if (stored := problem.stored_labels(split)) is not None:
            rows: Iterator[Floats] = (stored[number] for number in numbers)
        else:
            rows = self._computed(split, problem.instances(split, numbers))
        for number, row in zip(numbers, rows, strict=True):
            if not row[: len(problem.grid)][problem.scored_points].any():
                raise InputError(
                    f"Instance {number} of {problem.name}'s {split} split is zero everywhere, "
                    "so no error can be relative to it."
                )
            yield row

    def _computed(self, split: str, vectors: Floats) -> Iterator[Floats]:
        problem, between = self.problem, self.problem.has_midpoints(split)
        keys = [bytes([between]) + vector.tobytes() for vector in vectors]
        try:
            if problem.slow and any(key not in self._kept for key in keys):
                self._fill_cache(split, dict(zip(keys, vectors, strict=True)))
            for key, vector in zip(keys, vectors, strict=True):
                row = self._kept.get(key)
                if row is None and problem.slow and (row := self._cache.read(key)) is None:
                    self._cache.write(key, row := problem.label(vector, between))
                yield self._keep(key, problem.label(vector, between) if row is None else row)
        except Exception as error:
            raise InputError(
                f"The reference of {problem.name} failed: {describe(error)}"
            ) from error

    def _keep(self, key: bytes, row: Floats) -> Floats:
        if key not in self._kept and row.nbytes <= self._room:
            self._kept[key], self._room = row, self._room - row.nbytes
        return row

    def _fill_cache(self, split: str, vectors: dict[bytes, Floats]) -> None:
        cache, between = self._cache, self.problem.has_midpoints(split)
        missing = [key for key in vectors if key not in self._kept and not cache.has(key)]
        if not missing:
            return
        with self._workers(len(missing)) as (solve, threads):

            def written(key: bytes) -> tuple[bytes, Floats]:
                cache.write(key, row := solve(vectors[key], between))
                return key, row

            pool = ThreadPoolExecutor(threads)
            size = BATCH * threads
            batches = (missing[start : start + size] for start in range(0, len(missing), size))
            done = (pair for batch in batches for pair in pool.map(written, batch))
            try:
                title = f"References, {self.problem.name}-{split}"
                for key, row in progress(done, title, len(missing)):
                    self._keep(key, row)
            finally:
                pool.shutdown(cancel_futures=True)

    def _workers(self, count: int) -> AbstractContextManager[tuple[workers.Solve, int]]:
        problem = self.problem
        if problem.threads == 1 and PROBLEMS.is_built_in(problem.name, problem):
            return workers.processes(problem.label, problem.name, count)
        return workers.threads(problem.label, problem.threads, count)

    @cached_property
    def _cache(self) -> Cache:
        problem = self.problem
        vector = problem.instances("test")[0]
        witness = self._keep(bytes([True]) + vector.tobytes(), problem.label(vector, True))
        identity = problem.edition.encode() + _source_of(problem.solution)
        return Cache(problem.name, identity, witness, max(LEAST_SLACK, problem.accuracy / 100))


def _source_of(function: object) -> bytes:
    with suppress(TypeError, OSError):  # Code typed at a prompt has no file.
        return Path(inspect.getfile(function)).read_bytes()  # type: ignore[arg-type]
    return b""
