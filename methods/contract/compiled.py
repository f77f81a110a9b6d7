"""Compiles a kernel, runs it over batches, and brings its answers to the host."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.contract.kernel import Kernel, Status
from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.cpu import on_cpu, usable_cores
from pipbench.problems.statement.symbols import Floats

MOST_ON_A_CPU, CACHE_BYTES = 256, 8e6
"""On a CPU a batch pays only while it stays in cache."""
MOST_OFF_THE_GRID = 256
"""A kernel states its memory for the grid, which may have far fewer points than a block."""
MOST_ON_A_GPU, SHARE_OF_MEMORY = 2**14, 1 / 8
COPIES_OF_AN_ANSWER = 16
"""The least working memory that an instance is taken to need on a GPU."""
LEAST_PINNED_BYTES = 2**20
"""A large answer leaves a GPU many times faster through pinned memory, and a small one slower."""
LEAST_TO_SPREAD = 16
POINTS_AT_ONCE = 4096
MOST_CONSTANT_BYTES = 2e6
"""A state this small is compiled in, which saves passing it with every call."""

Doubts = Annotated[Floats, "instances"]


class Compiled(Solver):
    """With `sharing`, it takes that solver's state, which must be set up first."""

    def __init__(self, kernel: Kernel[Any], sharing: "Compiled | None" = None) -> None:
        self.kernel, self._sharing = kernel, sharing

    def setup(self) -> None:
        kernel = self.kernel
        state = self._sharing.state if self._sharing else kernel.init()
        self.state: Any = jax.block_until_ready(jax.device_put(state))
        device = next(iter(jnp.zeros(()).devices()))
        self._at_once, self._is_remote = instances_at_once(kernel, device), device.platform != "cpu"
        is_spread = kernel.uses_one_core and device.platform == "cpu"
        self._cores = len(usable_cores()) if is_spread else 1
        self._compiled: set[tuple[object, int]] = set()
        self._solve, self._assess = (self._jitted(with_doubt) for with_doubt in (False, True))
        self._at = jax.jit(jax.vmap(kernel.at, in_axes=(None, 0, None)))
        self._shape = kernel.equation.value_shape

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        return self._run(self._solve, vectors, points)[0]

    def assess(self, vectors: Floats, points: Floats | None) -> tuple[Solved, Doubts]:
        solved, (doubts,) = self._run(self._assess, vectors, points)
        return solved, doubts

    def _jitted(self, with_doubt: bool) -> Callable[[Floats], Any]:
        def one(state: Any, vector: jax.Array) -> Any:
            solution, status, doubt = self.kernel.compute(state, vector)
            notes = [jnp.asarray(status, jnp.int32), *([doubt] if with_doubt else [])]
            return self.kernel.on_grid(state, solution), notes, solution

        solve = partial(_over_rows, one)
        if sum(leaf.nbytes for leaf in jax.tree.leaves(self.state)) < MOST_CONSTANT_BYTES:
            return jax.jit(partial(solve, self.state))
        return partial(jax.jit(solve), self.state)

    def _run(
        self, solve: Callable[[Floats], Any], vectors: Floats, points: Floats | None
    ) -> tuple[Solved, list[Any]]:
        count = len(vectors)
        at_once = self._at_once if points is None else min(self._at_once, MOST_OFF_THE_GRID)
        if count <= at_once and (self._cores == 1 or count < LEAST_TO_SPREAD):
            values, status, *rest = self._block(solve, vectors, points)
        else:
            parts = zip(*self._in_blocks(solve, vectors, points, at_once), strict=True)
            values, status, *rest = (np.concatenate(part)[:count] for part in parts)
        if self._shape:
            values = values.reshape(count, -1, *self._shape)
        if not np.count_nonzero(status):
            return Solved(values), rest
        advice, rows = self.kernel.advice, np.flatnonzero(status).tolist()
        return Solved(values, {row: Status(status[row]).explained(advice) for row in rows}), rest

    def _in_blocks(
        self, solve: Callable[[Floats], Any], vectors: Floats, points: Floats | None, at_once: int
    ) -> list[list[Any]]:
        """Each core takes the same number of blocks. Only the caller's thread ever compiles."""
        for_each_core = math.ceil(len(vectors) / self._cores / at_once)
        size = math.ceil(len(vectors) / self._cores / for_each_core)
        blocks = equal_blocks(vectors, size)
        if self._cores == 1 or points is not None or (solve, size) not in self._compiled:
            self._compiled.add((solve, size))
            return [self._block(solve, block, points) for block in blocks]

        def in_turn(share: Floats) -> list[list[Any]]:
            with on_cpu():
                return [self._block(solve, block, None) for block in share]

        own, *others = np.array_split(blocks, self._cores)
        started = [_helpers(os.getpid()).submit(in_turn, share) for share in others]
        return in_turn(own) + [block for share in started for block in share.result()]

    def _block(
        self, solve: Callable[[Floats], Any], vectors: Floats, points: Floats | None
    ) -> list[Any]:
        values, notes, solution = solve(vectors)
        if self._is_remote and points is None:
            values, *notes = on_their_way_to_the_host([values, *notes])
        if points is not None:
            # Few sizes of block are ever compiled, however many lengths of input there are.
            size = min(POINTS_AT_ONCE, max(64, 1 << (len(points) - 1).bit_length()))
            parts = [
                np.asarray(self._at(self.state, solution, b)) for b in equal_blocks(points, size)
            ]
            values = np.concatenate(parts, axis=1)[:, : len(points) * parts[0].shape[1] // size]
        return [np.asarray(values), *map(np.asarray, notes)]


def instances_at_once(kernel: Kernel[Any], device: Any) -> int:
    if device.platform == "cpu":
        room = min(MOST_ON_A_CPU, CACHE_BYTES / kernel.bytes_per_instance)
    else:
        answer = 8 * len(kernel.equation.domain.grid) * len(kernel.equation.unknowns)
        each = max(kernel.bytes_per_instance, COPIES_OF_AN_ANSWER * answer)
        room = min(MOST_ON_A_GPU, SHARE_OF_MEMORY * device.memory_stats()["bytes_limit"] / each)
    return int(room) if room >= 8 else 1


def on_their_way_to_the_host(arrays: list[jax.Array]) -> list[jax.Array]:
    """Starts every copy, so that the host waits only once."""
    if arrays[0].nbytes >= LEAST_PINNED_BYTES:
        return list(jax.device_put(arrays, arrays[0].sharding.with_memory_kind("pinned_host")))
    for array in arrays:
        array.copy_to_host_async()
    return arrays


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """By process, since a fork inherits no threads."""
    return ThreadPoolExecutor(len(usable_cores()))


def _over_rows(function: Callable[..., Any], state: Any, vectors: jax.Array) -> Any:
    if len(vectors) == 1:  # Unbatched loops and branches compile to much faster code.
        return jax.tree.map(lambda leaf: leaf[None], function(state, vectors[0]))
    return jax.vmap(function, in_axes=(None, 0))(state, vectors)


def equal_blocks(rows: Floats, size: int) -> Floats:
    """Equal blocks of rows, the last one filled up with repeats."""
    return np.pad(rows, ((0, -len(rows) % size), (0, 0)), "edge").reshape(-1, size, rows.shape[1])
