"""Has a trained solver answer the scored instances, and times it on others that are new to it.

The scored calls come first. They warm the solver up, and nothing that it picks up while it is
timed can change its score.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np

from pipbench.core.progress import progress
from pipbench.core.record import Samples
from pipbench.harness.running.blocks import in_blocks, out_of_range
from pipbench.harness.running.fitted import Fitted
from pipbench.harness.running.instances import NewInstances, has_enough
from pipbench.harness.running.timing import Call, Stopwatch
from pipbench.methods import Solved
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.statement.symbols import Floats

SAMPLING_SECONDS = {"smoke": 0.05, "standard": 1.0, "long": 1.0}
MOST_SAMPLES = 200
LEAST_LATENCY_SAMPLES = 3
LONGEST_BATCH_SECONDS = 2.0
LARGEST_BATCH = {"cpu": (1024, 2**21), "gpu": (4096, 2**25)}
"""In instances, and in values."""
MOST_GROWTH = 16
OVERHEAD_SHARE = 0.1
"""A batch shows throughput once a single call takes at most this share of its time."""
STALL_SECONDS, STALL_RATIO = 1.0, 10
"""A call that is longer than the median by both of these did one-time work."""


class Answers(NamedTuple):
    grid: Solved
    off_grid: Floats | None
    out_of_range: Solved | None
    samples: Samples
    batch_size: int
    one_time: float
    """The seconds that calls spent on work which later calls do not repeat."""
    recompiled: int


@dataclass
class _Timer:
    """Times calls on new instances, and adds up the one-time work that it finds in them."""

    watch: Stopwatch
    solver: Fitted
    new: NewInstances
    seconds: float
    one_time: float = 0.0
    calls: list[Call] = field(default_factory=list)

    def sample(self, size: int, least: int = 1) -> list[float]:
        calls: list[Call] = []
        spent = 0.0
        while len(calls) < least or (spent < self.seconds and len(calls) < MOST_SAMPLES):
            calls.append(self.watch.charge(self.solver.solve, self.new.take(size))[1])
            spent += calls[-1].seconds
        return self.kept(calls)

    def kept(self, calls: Sequence[Call]) -> list[float]:
        self.calls += calls
        usual = median(call.seconds for call in calls)
        for own in (call.seconds - call.compiling for call in calls):
            if own > max(STALL_RATIO * usual, usual + STALL_SECONDS):
                self.one_time += own - usual
        return [call.seconds for call in calls]

    def warm_up(self, size: int) -> None:
        self.watch.time(self.solver.solve, self.new.take(size))

    @property
    def recompiled(self) -> int:
        return sum(bool(call.compiled) for call in self.calls)


def answer(watch: Stopwatch, solver: Fitted, labelled: Floats) -> Answers:
    plan, problem, space = solver.plan, solver.plan.problem, solver.equation.space
    vectors, others = (problem.instances(s)[: solver.coverage] for s in (plan.split, OUT_OF_RANGE))
    midpoints = problem.midpoints if problem.has_midpoints(plan.split) else None
    new = NewInstances(space, [*labelled, *vectors])
    timer = _Timer(watch, solver, new, SAMPLING_SECONDS[plan.budget])
    if solver.coverage or not has_enough(space):
        grid, off_grid, times = _each_once(timer, vectors, labelled, midpoints)
        beyond = out_of_range(watch, solver, others)
        return Answers(grid, off_grid, beyond, times, 1, timer.one_time, timer.recompiled)

    instances = [space.unpack(vector) for vector in vectors]
    first_single = watch.time(solver.solve, instances[:1])[1]
    grid, first_size, first_batch = in_blocks(watch, solver, instances)
    off_grid = None
    if midpoints is not None:
        off_grid = in_blocks(watch, solver, instances, midpoints).solved.values
    beyond = out_of_range(watch, solver, others)

    latency = timer.sample(1, LEAST_LATENCY_SAMPLES)
    batches = _batches(timer, first_size, first_batch, median(latency))
    timer.one_time += max(0.0, first_single - median(latency))
    # The test set may be a little harder than the timed instances, and that is not set-up.
    usual = first_size * max(map(median, batches.values()))
    timer.one_time += first_batch - usual if first_batch > 2 * usual else 0.0
    size = min(batches, key=lambda size: median(batches[size]))
    times = Samples(latency=latency, batched=batches[size])
    return Answers(grid, off_grid, beyond, times, size, timer.one_time, timer.recompiled)


def _batches(timer: _Timer, size: int, first: float, latency: float) -> dict[int, list[float]]:
    """The seconds for each instance, by the size of the batch. `size` has been warmed up."""
    if first > 2 * LONGEST_BATCH_SECONDS and size > 2:
        size = _power_of_two(max(2.0, size * LONGEST_BATCH_SECONDS / first))
        timer.warm_up(size)
    calls = {size: timer.sample(size)}
    instances, values = LARGEST_BATCH.get(timer.solver.device.platform, LARGEST_BATCH["gpu"])
    largest = min(instances, values / len(timer.solver.equation.domain.grid))
    with suppress(Exception):  # A batch that is too large for the solver must not cost the run.
        while timer.solver.plan.budget != "smoke":
            call = median(calls[size])
            growth = min(MOST_GROWTH, LONGEST_BATCH_SECONDS / call, largest / size)
            if growth < 2 or latency < OVERHEAD_SHARE * call:
                break
            size = _power_of_two(size * growth + 0.5)
            timer.warm_up(size)
            calls[size] = timer.sample(size)
    return {size: [seconds / size for seconds in times] for size, times in calls.items()}


def _power_of_two(most: float) -> int:
    return 1 << (int(most).bit_length() - 1)


def _each_once(
    timer: _Timer, vectors: Floats, labelled: Floats, midpoints: Floats | None
) -> tuple[Solved, Floats | None, Samples]:
    """One call gives an instance's values and, unless the solver has seen it, a sample of time.

    This is for a solver that takes seconds an instance, and for a problem with few instances.
    """
    watch, solver, space = timer.watch, timer.solver, timer.solver.equation.space
    grid = solver.equation.domain.grid
    points = grid if midpoints is None else np.concatenate([grid, midpoints])
    solved: list[Solved] = []
    calls, seen = [], {vector.tobytes() for vector in labelled}
    for vector in progress(vectors, "Solving", len(vectors)):
        if not solved:
            one, first = watch.time(solver.solve, [space.unpack(vector)], points)
        else:
            one, call = watch.charge(solver.solve, [space.unpack(vector)], points)
            calls += [] if vector.tobytes() in seen else [call]
        solved.append(one)
        seen.add(vector.tobytes())
    if not calls and has_enough(space):
        calls.append(watch.charge(solver.solve, timer.new.take(1), points)[1])

    latency = timer.kept(calls) if calls else []
    timer.one_time += max(0.0, first - median(latency or [0.0]))
    times = Samples(latency=latency, batched=[mean(latency)] if latency else [])
    values = np.concatenate([one.values for one in solved])
    whole = Solved(values[:, : len(grid)], _by_row(solved, "failures"), _by_row(solved, "remarks"))
    return whole, None if midpoints is None else values[:, len(grid) :], times


def _by_row(solved: Sequence[Solved], name: str) -> dict[int, Any]:
    return {row: text for row, one in enumerate(solved) for text in getattr(one, name).values()}
