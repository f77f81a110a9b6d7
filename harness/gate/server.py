"""One side of the gate: times a benchmark whenever it is asked to, in lines of JSON.

Both sides run this very file, whatever their revision, so it asks as little as it can of the
pipbench that it imports. As a script, it serves the latency, batch and fit of one method.
"""

import json
import os
import runpy
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

Timer = Callable[..., Any]
"""Is given the work to time, and what makes each of its arguments anew, outside the timing. It
returns the work's first result once the timing is over."""
Benchmark = Callable[[str, Timer], dict[str, Any]]
"""Runs the named benchmark and returns what it found, such as its `error`."""

CALLS_IN_A_LATENCY = 3
OWN_MODULES = ("__main__", "__mp_main__")


def serve(names: Sequence[str], benchmark: Benchmark, subjects: Callable[[], list[str]]) -> None:
    """`subjects` lists the files of the code under test, as proof of what was imported."""
    orders = os.fdopen(int(os.environ["PIPBENCH_ORDERS"]))
    replies = os.fdopen(int(os.environ["PIPBENCH_REPLIES"]), "w", buffering=1)

    def exchange(reply: dict[str, Any]) -> Any:
        print(json.dumps(reply), file=replies)
        return json.loads(orders.readline() or "null")

    def timer(work: Callable[..., Any], *inputs: Callable[[], Any]) -> Any:
        def timed() -> tuple[Any, float]:
            arguments = [make() for make in inputs]
            start = time.perf_counter()
            return work(*arguments), time.perf_counter() - start

        result, first = timed()  # Warms up. A later call that compiles pays for it.
        calls = exchange({"seconds": first})
        while calls:
            calls = exchange({"seconds": statistics.median(timed()[1] for _ in range(calls))})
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
    from pipbench.problems.registry import PROBLEMS

    scoring, drawing = (
        runpy.run_path(str(Path(__file__).resolve().parents[1] / "running" / f"{name}.py"))
        for name in ("scoring", "instances")
    )
    trained = cache(lambda: fit(method, problem, **options))

    @cache
    def new() -> Any:
        posed = get_problem(problem)
        seen = [*posed.instances("pool"), *posed.instances("test")]
        return drawing["NewInstances"](posed.equation.space, seen)

    def version_of(posed: Any) -> str:
        if posed.name in PROBLEMS.built_in:
            return str(posed.edition)
        from pipbench.harness.running.references import References

        return References(posed).version

    def benchmark(name: str, timer: Timer) -> dict[str, Any]:
        solver, posed = trained(), get_problem(problem)
        space, coverage = posed.equation.space, solver.plan.method.coverage(solver.plan.settings)
        coverage = coverage or getattr(solver, "coverage", None)
        instances = [space.unpack(vector) for vector in posed.instances("test")[:coverage]]
        if name == "fit":  # With the first answer, on which a method may do its training.
            timer(lambda: fit(method, problem, **options).batch(instances[:1]))
            return {}
        if name == "latency":
            count = min(len(instances), CALLS_IN_A_LATENCY)
            if drawing["has_enough"](space):
                timer(lambda some: [solver.batch([one]) for one in some], lambda: new().take(count))
            return {"items": count}
        if np.isnan(values := solver.batch(instances)).all():
            raise RuntimeError("every instance failed")
        if drawing["has_enough"](space):
            timer(solver.batch, lambda: new().take(len(instances)))
        points, labels = getattr(posed, "scored_points", slice(None)), posed.labels("test").grid
        errors = scoring["relative_errors"](values[:, points], labels[:coverage, points])
        return {
            "error": errors.mean(),
            "floor": posed.accuracy,
            "version": version_of(posed),
            "items": len(instances),
        }

    def subjects() -> list[str]:
        solution = get_problem(problem).equation.linear
        modules = (type(get_method(method)).__module__, solution.__module__)
        return [str(sys.modules[module].__file__) for module in modules]

    serve(["batched", "latency", *more], benchmark, subjects)


if __name__ == "__main__":
    serve_method(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4:])
