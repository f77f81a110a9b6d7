"""Runs methods on `examples/gallery/` with no settings, and keeps the outcomes in `gallery.json`.

python -m bench.gallery [METHOD...]

Each run is one `pipbench run` in a fresh process, held to one core, with as many at once as there
are cores. Its seconds are the whole command's.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pipbench.problems import Problem

ROOT = Path(__file__).resolve().parents[1]
OUTCOMES = Path(__file__).with_name("gallery.json")
METHODS = ("classical", "random-features", "pil", "pil-newton", "cheb-otl")
FILES = ("odes", "pdes", "held_out")


def gallery() -> dict[str, Problem]:
    """By the name that `--problem` takes, from the repository's root."""
    return {
        f"examples/gallery/{file}.py:{name}": found
        for file in FILES
        for name, found in runpy.run_path(str(ROOT / f"examples/gallery/{file}.py")).items()
        if isinstance(found, Problem)
    }


def outcome(method: str, spec: str, core: int) -> dict[str, Any]:
    command = ["taskset", "-c", str(core), str(Path(sys.executable).with_name("pipbench")), "run"]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--method", method, "--problem", spec, "--out", folder, "--json"]
        environment, start = os.environ | {"PIPBENCH_HOME": folder}, time.perf_counter()
        ran = subprocess.run([*command, *options], cwd=ROOT, env=environment, capture_output=True)
        seconds = round(time.perf_counter() - start)
    record = json.loads(ran.stdout)
    if record["status"] != "ok":
        return {"status": record["status"], "reason": record["reason"], "seconds": seconds}
    errors = enumerate(record["error"]["per_instance"])
    accepted = [error for number, error in errors if str(number) not in record["failures"]]
    return {
        "status": "ok",
        "mean": float(f"{record['error']['mean']:.2g}"),
        "worst_accepted": float(f"{max(accepted, default=0):.2g}"),
        "failed": record["failed_instances"],
        "seconds": seconds,
    }


def main() -> None:
    outcomes, problems = json.loads(OUTCOMES.read_text()), gallery()
    idle: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        idle.put(core)

    def on_an_idle_core(pair: tuple[str, str]) -> dict[str, Any]:
        core = idle.get()
        try:
            return outcome(*pair, core)
        finally:
            idle.put(core)

    pairs = list(product(sys.argv[1:] or METHODS, problems))
    with ThreadPoolExecutor(idle.qsize()) as pool:
        for (method, spec), found in zip(pairs, pool.map(on_an_idle_core, pairs), strict=True):
            print(method, problems[spec].name, found, flush=True)
            row = outcomes.setdefault(problems[spec].name, {"held_out": "held_out" in spec})
            row[method] = found
            OUTCOMES.write_text(json.dumps(outcomes, indent=1) + "\n")


if __name__ == "__main__":
    main()
