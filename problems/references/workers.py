"""Spreads references over the CPU's cores.

Threads serve a reference that spends its time outside Python. One that SciPy steps through in
Python, or that calls LAPACK, needs processes. Each of those helpers is
`python -m pipbench.problems.references.workers NAME`.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue

from pipbench.problems.cpu import usable_cores
from pipbench.problems.registry import get_problem
from pipbench.problems.statement.symbols import Floats

Solve = Callable[[Floats, bool], Floats]
"""As `Problem.label`."""

INSTANCES_FOR_A_HELPER = 20
"""Starting one takes about as long as solving this many."""


@contextmanager
def threads(solve: Solve, most: int | None, count: int) -> Iterator[tuple[Solve, int]]:
    cores = len(usable_cores())
    yield solve, max(1, min(most or cores, cores, count))


@contextmanager
def processes(solve: Solve, name: str, count: int) -> Iterator[tuple[Solve, int]]:
    """This process starts at once on the built-in problem `name`, and helpers join when ready."""
    helpers = min(len(usable_cores()) - 1, count // INSTANCES_FOR_A_HELPER)
    idle: SimpleQueue[Solve] = SimpleQueue()
    idle.put(solve)

    def with_any(vector: Floats, with_midpoints: bool) -> Floats:
        taken = idle.get()
        try:
            return taken(vector, with_midpoints)
        except (OSError, EOFError, pickle.UnpicklingError):  # Here, its error can be reported.
            return solve(vector, with_midpoints)
        finally:
            idle.put(taken)

    with ExitStack() as stack:
        for _ in range(helpers):
            stack.enter_context(_helper(name, idle))
        yield with_any, helpers + 1


@contextmanager
def _helper(name: str, idle: SimpleQueue[Solve]) -> Iterator[None]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"JAX_PLATFORMS": "cpu", "OPENBLAS_NUM_THREADS": "1"},
    )
    orders, replies = process.stdin, process.stdout
    assert orders
    assert replies

    def solve(vector: Floats, with_midpoints: bool) -> Floats:
        pickle.dump((vector, with_midpoints), orders)
        orders.flush()
        row: Floats = pickle.load(replies)
        return row

    def join_when_ready() -> None:
        if replies.read(1):
            idle.put(solve)

    joining = threading.Thread(target=join_when_ready)
    joining.start()
    try:
        yield
    finally:
        process.kill()
        joining.join()
        with suppress(BrokenPipeError):
            process.communicate()


def _serve(name: str) -> None:
    """Ends with its parent, whose death closes stdin."""
    problem, orders, replies = get_problem(name), sys.stdin.buffer, sys.stdout.buffer
    problem.label(problem.instances("pool")[0], False)  # Compiles.
    replies.write(b".")
    while True:
        replies.flush()
        pickle.dump(problem.label(*pickle.load(orders)), replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
