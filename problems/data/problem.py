"""A problem: an equation, its fixed instances, and the reference that scores them."""

import hashlib
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipbench.core.errors import InputError, SolveError, canonical, choose
from pipbench.problems.cpu import on_cpu
from pipbench.problems.data.labeller import Labeller, Labels
from pipbench.problems.data.out_of_range import Ranges, checked_beyond, instances_beyond
from pipbench.problems.data.stored import Stored
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.pointwise import AS_A_REAL_SYSTEM, place_of
from pipbench.problems.statement.symbols import Field, Floats, Values

OUT_OF_RANGE = "out-of-range"
SPLITS = ("pool", "test", "validation", OUT_OF_RANGE)
MOST_INSTANCES = 10_000


@dataclass(kw_only=True, eq=False)
class Problem:
    """`solution(at, p)` is the reference, with arrays for coordinates; or give `Stored` arrays.
    For a system it gives (points, scored unknowns), or a tuple with an array for each of those.

    `test` is a number of instances to draw, or a list of them. `out_of_range` gives a second test
    set: other ranges for some parameters, a list, or more `Stored` arrays. With `score_start`
    false, the grid's first time is left out of every error.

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
    out_of_range: Ranges | Sequence[Values] | Stored = ()
    score_start: bool = True
    accuracy: float = 1e-15
    slow: bool = False
    threads: int | None = 1
    version: int = 1
    training_limit: float = 120.0

    def __post_init__(self) -> None:
        self.name = checked_name("problem", self.name)
        if not (0 < self.pool <= MOST_INSTANCES and 0 < self.test_size <= MOST_INSTANCES):
            raise InputError(f"The pool and the test set take 1 to {MOST_INSTANCES:,} instances.")
        if not self.score_start and self.equation.axes[-1].name != "t":
            raise InputError("`score_start=False` needs a time axis, t.")
        self._stored: tuple[Floats, Floats] | None = None
        if isinstance(self.solution, Stored):
            self._stored = self.solution.table(self.equation)
            if isinstance(self.test, Sequence) or len(self._stored[0]) < self.pool + self.test:
                raise InputError(
                    f"{len(self._stored[0])} stored instances do not make a pool of {self.pool} "
                    f"and a test set of {self.test}."
                )
        self._beyond, self._stored_beyond = self._second_test_set()
        if len(self._beyond) > MOST_INSTANCES:
            raise InputError(f"`out_of_range` takes at most {MOST_INSTANCES:,} instances.")

    def _second_test_set(self) -> tuple[Floats, Floats | None]:
        given, space = self.out_of_range, self.equation.space
        if isinstance(given, Stored):
            vectors, values = given.table(self.equation)
            return checked_beyond(space, vectors), values
        if not given:
            return np.empty((0, space.size)), None
        if self._stored:
            raise InputError("With a `Stored` reference, `out_of_range` must be `Stored` too.")
        return instances_beyond(space, given, self.test_size, self._seed(OUT_OF_RANGE)), None

    @property
    def grid(self) -> Floats:
        """The scoring points, (n, d), with time last."""
        return self.equation.domain.grid

    @property
    def midpoints(self) -> Floats:
        return self.equation.domain.midpoints

    @cached_property
    def scored_points(self) -> Any:
        """An index of the grid's points that count towards an error."""
        is_later = self.grid[:, -1] > self.equation.domain.low[-1]
        return slice(None) if self.score_start else np.flatnonzero(is_later)

    @property
    def values_on_grid(self) -> int:
        return len(self.grid) * math.prod(self.equation.value_shape)

    @property
    def test_size(self) -> int:
        return len(self.test) if isinstance(self.test, Sequence) else int(self.test)

    @property
    def most_labels(self) -> int:
        """Beyond the pool, further instances are drawn if the reference can solve them."""
        return self.pool if self._stored else MOST_INSTANCES

    @cached_property
    def edition(self) -> str:
        """The declared version, with a digest of the grid, the pool and the test set."""
        arrays = [self.grid, self.instances("pool"), self.instances("test")]
        arrays += self._stored[1:] if self._stored else []
        arrays += [] if self.score_start else [self.scored_points]
        return f"{self.version}-{_digest(arrays)}"

    @property
    def out_of_range_edition(self) -> str | None:
        """A digest of the second test set, which can change under one `edition`."""
        stored = [] if self._stored_beyond is None else [self._stored_beyond]
        return _digest([self._beyond, *stored]) if len(self._beyond) else None

    def reference(self, parameters: Values, points: ArrayLike | None = None) -> Floats:
        """The reference solution of one instance, at `points` or on the grid."""
        vector = self.equation.space.pack([parameters])[0]
        return self._solve(
            self.grid if points is None else self.equation.domain.checked(points), vector
        )

    def instances(self, split: str, numbers: Sequence[int] | None = None) -> Floats:
        """The parameter vectors of a split, or those with these numbers. The pool's go on."""
        split, space = choose("split", split, SPLITS), self.equation.space
        if split == OUT_OF_RANGE:
            vectors = self._beyond.copy()
        elif self._stored:
            vectors = self._stored[0][self._stored_rows(split)].copy()
        elif split == "test" and isinstance(self.test, Sequence):
            vectors = space.pack(self.test)
        elif split == "pool":
            more = range(1, max(numbers or [0]) // self.pool + 1)
            seeds = map(self._seed, ["pool", *(f"pool/{number}" for number in more)])
            vectors = np.vstack([space.sample(self.pool, seed) for seed in seeds])
        else:
            vectors = space.sample(self.test_size, self._seed(split))
        return vectors if numbers is None else vectors[list(numbers)]

    def labels(self, split: str) -> Labels:
        """The reference for each of `instances(split)`."""
        split = choose("split", split, SPLITS)
        return Labeller(self).labels(split, range(len(self.instances(split))))

    def label(self, vector: Floats, with_midpoints: bool) -> Floats:
        """One instance's reference on the grid, and perhaps after that at the midpoints."""
        points = np.concatenate([self.grid, self.midpoints]) if with_midpoints else self.grid
        return self._solve(points, vector)

    def has_midpoints(self, split: str) -> bool:
        return split in ("test", "validation") and not self._stored and len(self.midpoints) > 0

    def stored_labels(self, split: str) -> Floats | None:
        if split == OUT_OF_RANGE:
            return self._stored_beyond
        return self._stored[1][self._stored_rows(split)] if self._stored else None

    def pick(self, k: int, seed: int) -> list[int]:
        """Which K instances of the pool a seed labels. A larger K adds to a smaller one."""
        within = sorted(np.random.RandomState(seed).permutation(self.pool)[:k].tolist())
        return [*within, *range(self.pool, k)]

    def _seed(self, split: str) -> int:
        return zlib.crc32(f"{self.name}/{split}".encode())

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


def _digest(arrays: Sequence[Floats]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()[:8]
