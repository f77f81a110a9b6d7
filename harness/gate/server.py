"""One side of the gate: times a benchmark whenever it is asked to, in lines of JSON.

Both sides run this very file, whatever their revision, so it asks as little as it can of the
pipbench that it imports. As a script, it serves the latency, batch and fit of one method.
"""

import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

Timer = Callable[[Callable[[], Any]], Any]
"""Is given the work to time, and returns the work's result once the timing is over."""
Benchmark = Callable[[str, Timer], dict[str, Any]]
"""Runs the named benchmark and returns what it found, such as its `error`."""

OWN_MODULES = ("__main__", "__mp_main__")


def serve(names: Sequence[str], benchmark: Benchmark, subjects: Callable[[], list[str]]) -> None:
    """`subjects` lists the files of the code under test, as proof of what was imported."""
    orders = os.fdopen(int(os.environ["PIPBENCH_ORDERS"]))
    replies = os.fdopen(int(os.environ["PIPBENCH_REPLIES"]), "w", buffering=1)

    def exchange(reply: dict[str, Any]) -> Any:
        print(json.dumps(reply), file=replies)
        return json.loads(orders.readline() or "null")

    def timer(work: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = work()  # Compiles, so that no timed call does.
        first = time.perf_counter() - start
        calls = exchange({"seconds": first})
        while calls:
            seconds = []
            for _ in range(calls):
                start = time.perf_counter()
                work()
                seconds.append(time.perf_counter() - start)
            calls = exchange({"seconds": statistics.median(seconds)})
        return result

    name = exchange({"names": list(names)})
    while name:
        try:
            found = benchmark(name, timer) | {"subjects": subjects()}
        except Exception as error:
            found = {"crash": "".join(traceback.format_exception_only(error)).strip()}
        modules = [module for key, module in list(sys.modules.items()) if key not in OWN_MODULES]
        files = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
        name = exchange(found | {"files": [file for file in files if isinstance(file, str)]})


def serve_method(method: str, problem: str, options: dict[str, Any], more: list[str]) -> None:
    import numpy as np

    from pipbench.harness import fit
    from pipbench.methods import get_method
    from pipbench.problems import get_problem

    trained = cache(lambda: fit(method, problem, **options))

    def benchmark(name: str, timer: Timer) -> dict[str, Any]:
        solver, posed = trained(), get_problem(problem)
        coverage = solver.plan.method.coverage(solver.plan.settings)
        instances = [posed.equation.space.unpack(v) for v in posed.instances("test")[:coverage]]
        if name == "fit":
            timer(lambda: fit(method, problem, **options))
            return {}
        if name == "latency":
            timer(lambda: [solver.batch([one]) for one in instances[:3]])
            return {"items": len(instances[:3])}
        from pipbench.harness.running.scoring import relative_errors

        values = timer(lambda: solver.batch(instances))
        if np.isnan(values).all():
            raise RuntimeError("every instance failed")
        error = relative_errors(values, posed.labels("test").grid[:coverage]).mean()
        return {
            "error": error,
            "floor": posed.accuracy,
            "version": posed.edition,
            "items": len(instances),
        }

    def subjects() -> list[str]:
        solution = get_problem(problem).equation.linear
        modules = (type(get_method(method)).__module__, solution.__module__)
        return [str(sys.modules[module].__file__) for module in modules]

    serve(["batched", "latency", *more], benchmark, subjects)


if __name__ == "__main__":
    serve_method(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4:])
