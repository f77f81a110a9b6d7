"""A problem: an equation, its fixed instances, and the reference that scores them."""

import hashlib
import inspect
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError, SolveError, canonical, choose, describe
from pipbench.problems.cpu import on_cpu
from pipbench.problems.data.stored import Stored
from pipbench.problems.references import workers
from pipbench.problems.references.cache import Workers, cached_rows
from pipbench.problems.registry import PROBLEMS
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.pointwise import AS_A_REAL_SYSTEM, place_of
from pipbench.problems.statement.symbols import Field, Floats, Values

SPLITS = ("pool", "test", "validation")
MOST_INSTANCES = 10_000


class Labels(NamedTuple):
    """Reference solutions: (instances, points), and for a system (instances, points, scored)."""

    grid: Floats
    midpoints: Floats | None


@dataclass(kw_only=True, eq=False)
class Problem:
    """`solution(at, p)` is the reference, with arrays for coordinates; or give `Stored` arrays.
    For a system it gives (points, scored unknowns), or a tuple with an array for each of those.

    `accuracy` bounds the reference's own relative error. `slow` references are cached on disk,
    and computed on up to `threads` threads, or with None on every core. Raise `version` with any
    change to a built-in problem that makes earlier scores incomparable; a user's problem gets a
    new version by itself. An entry that trains for more than `training_limit` seconds is marked
    as open-budget.
    """

    name: str
    equation: Equation
    solution: Field | Stored
    pool: int = 32
    test: int | Sequence[Values] = 32
    accuracy: float = 1e-15
    slow: bool = False
    threads: int | None = 1
    version: int = 1
    training_limit: float = 120.0

    def __post_init__(self) -> None:
        self.name = checked_name("problem", self.name)
        if not (0 < self.pool <= MOST_INSTANCES and 0 < self.test_size <= MOST_INSTANCES):
            raise InputError(f"The pool and the test set take 1 to {MOST_INSTANCES:,} instances.")
        self._stored: tuple[Floats, Floats] | None = None
        if isinstance(self.solution, Stored):
            self._stored = self.solution.table(self.equation)
            if isinstance(self.test, Sequence) or len(self._stored[0]) < self.pool + self.test:
                raise InputError(
                    f"{len(self._stored[0])} stored instances do not make a pool of {self.pool} "
                    f"and a test set of {self.test}."
                )

    @property
    def grid(self) -> Floats:
        """The scoring points, (n, d), with time last."""
        return self.equation.domain.grid

    @property
    def midpoints(self) -> Floats:
        return self.equation.domain.midpoints

    @property
    def test_size(self) -> int:
        return len(self.test) if isinstance(self.test, Sequence) else int(self.test)

    @cached_property
    def edition(self) -> str:
        """The declared version, with a digest of the grid and the instances."""
        arrays = [self.grid, self.instances("pool"), self.instances("test")]
        arrays += self._stored[1:] if self._stored else []
        digest = hashlib.sha256(b"".join(array.astype("<f8").tobytes() for array in arrays))
        return f"{self.version}-{digest.hexdigest()[:8]}"

    def reference(self, parameters: Values, points: ArrayLike | None = None) -> Floats:
        """The reference solution of one instance, at `points` or on the grid."""
        vector = self.equation.space.pack([parameters])[0]
        return self._solve(
            self.grid if points is None else self.equation.domain.checked(points), vector
        )

    def instances(self, split: str) -> Floats:
        """The parameter vectors of the `pool`, `test` or `validation` split."""
        split = choose("split", split, SPLITS)
        if self._stored:
            return self._stored[0][self._stored_rows(split)].copy()
        if split == "test" and isinstance(self.test, Sequence):
            return self.equation.space.pack(self.test)
        seed = zlib.crc32(f"{self.name}/{split}".encode())
        return self.equation.space.sample(self.pool if split == "pool" else self.test_size, seed)

    def labels(self, split: str) -> Labels:
        """The reference for each of `instances(split)`."""
        split = choose("split", split, SPLITS)
        if self._stored:
            labels = Labels(self._stored[1][self._stored_rows(split)].copy(), None)
        else:
            rows = self._computed(split)
            labels = Labels(rows[:, : len(self.grid)], rows[:, len(self.grid) :])
        if len(zero := np.flatnonzero(~labels.grid.reshape(len(labels.grid), -1).any(axis=1))):
            raise InputError(
                f"Instance {zero[0]} of {self.name}'s {split} split is zero everywhere, "
                "so no error can be relative to it."
            )
        return labels

    def label(self, vector: Floats) -> Floats:
        """One instance's reference on the grid, and then at the midpoints."""
        return self._solve(np.concatenate([self.grid, self.midpoints]), vector)

    def _computed(self, split: str) -> Floats:
        solve, vectors = self.label, self.instances(split)
        spread: Workers = partial(workers.threads, solve, self.threads)
        if self.threads == 1 and PROBLEMS.is_built_in(self.name, self):
            spread = partial(workers.processes, solve, self.name)
        try:
            if not self.slow:
                return np.stack([solve(vector) for vector in vectors])
            identity = self.edition.encode() + _source_of(self.solution)
            return cached_rows(f"{self.name}-{split}", identity, solve, vectors, spread)
        except Exception as error:
            raise InputError(f"The reference of {self.name} failed: {describe(error)}") from error

    def pick(self, k: int, seed: int) -> list[int]:
        """Which K instances of the pool a seed labels. A larger K adds to a smaller one."""
        return sorted(np.random.RandomState(seed).permutation(self.pool)[:k].tolist())

    def _stored_rows(self, split: str) -> slice:
        assert self._stored
        ends = [0, self.pool, self.pool + self.test_size, len(self._stored[0])]
        start, stop = ends[SPLITS.index(split) :][:2]
        if start == stop:
            raise InputError(f"{self.name} stores no instances beyond its pool and test set.")
        return slice(start, stop)

    def _solve(self, points: Floats, vector: Floats) -> Floats:
        if isinstance(self.solution, Stored):
            return self._look_up(points, vector)
        shape = (len(points), *self.equation.value_shape)
        if not len(points):
            return np.empty(shape)
        at, p = self.equation.domain.named(points.copy()), self.equation.named(vector.copy())
        with on_cpu():
            given = self.solution(at, p)
        if self.equation.is_system and isinstance(given, tuple | list):
            given = np.stack(np.broadcast_arrays(*given), axis=-1)
        what = f"The reference of {self.name}{place_of(self.solution)}"
        if np.iscomplexobj(given):
            raise InputError(f"{what} is complex. {AS_A_REAL_SYSTEM}.")
        values = np.array(given, dtype=float)
        if values.shape != shape:
            raise InputError(
                f"{what} gave shape {values.shape} for {len(points)} points, not {shape}."
            )
        if not np.isfinite(values).all():
            raise SolveError(f"The reference of {self.name} is not finite at {vector.tolist()}.")
        return values

    def _look_up(self, points: Floats, vector: Floats) -> Floats:
        assert self._stored
        vectors, values = self._stored
        matches = np.flatnonzero((vectors == vector).all(axis=1))
        if not (len(matches) and np.array_equal(points, self.grid)):
            raise InputError(f"{self.name} has a reference only for stored instances, on the grid.")
        return np.array(values[matches[0]])


def checked_name(kind: str, name: str) -> str:
    """A name in its canonical spelling. Names become parts of file names, so they are plain."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,63}", canonical(name)):
        raise InputError(
            f"A {kind}'s name has up to 64 letters, digits, '-', '+' and '.', unlike {name!r}."
        )
    return canonical(name)


def _source_of(function: object) -> bytes:
    with suppress(TypeError, OSError):  # Code typed at a prompt has no file.
        return Path(inspect.getfile(function)).read_bytes()  # type: ignore[arg-type]
    return b""
