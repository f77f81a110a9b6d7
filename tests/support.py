"""What several test files share."""

import csv
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from pipbench.core.record import Errors, Samples, Seconds
from pipbench.harness.cli import app
from pipbench.harness.running.records import blank_record
from pipbench.harness.running.references import References
from pipbench.problems import get_problem
from pipbench.problems.registry import COLLECTIONS

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "tests" / "data"
TOYS = DATA / "toys.py"
EXAMPLE_METHOD = f"{ROOT}/examples/my_method.py:MyMethod"
EXAMPLE_PROBLEM = f"{ROOT}/examples/my_problem.py:FIN"
PAPERS, FRONTIER = list(COLLECTIONS["papers"]), list(COLLECTIONS["frontier"])


def cli(*arguments, code=0):
    """Runs a command in this process. Any exception that it lets out fails the test."""
    result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def cli_json(*arguments, code=0):
    return json.loads(cli(*arguments, "--json", code=code).stdout)


def relative(values, reference):
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)


def instances(problem, count, split="validation"):
    return [problem.equation.space.unpack(v) for v in problem.instances(split)[:count]]


def mean_error(solver, problem, count=4, points=None):
    chosen = instances(problem, count)
    references = [problem.reference(p, points) for p in chosen]
    return np.mean(list(map(relative, solver.batch(chosen, points), references)))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def background(command, **options):
    """A process in its own group, which is killed at the end of the block."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def rewrite(path, suffix, change):
    """Applies `change` to the JSON or array in each member that ends with `suffix`."""
    original = shutil.move(path, f"{path}.original")
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(suffix) and suffix.endswith(".json"):
                value = json.loads(content)
                change(value)
                content = json.dumps(value)
            elif name.endswith(suffix):
                np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
                content = buffer.getvalue()
            new.writestr(name, content)


@cache
def references(problem):
    return References(get_problem(problem))


def made_up(method, problem, errors, k=None, seed=0, seconds=(1.0, 1e-3, 1e-4), **changes):
    """A record with chosen errors, for testing what reads records."""
    posed = get_problem(problem)
    errors = np.broadcast_to(errors, np.shape(errors) or posed.test_size).astype(float)
    measured = {
        "error": Errors(per_instance=errors.tolist(), mean=float(errors.mean())),
        "seconds": Seconds(**dict(zip(("fit", "latency", "batched"), seconds, strict=True))),
        "samples": Samples(latency=[seconds[1] * (1 + 0.01 * (i % 3)) for i in range(12)]),
        "instances": list(range(len(errors))),
        "hardware": "laptop",
    }
    record = blank_record(method, references(problem), posed.pool if k is None else k, seed)
    return replace(record, **(measured | changes))


def crashed(method, problem, status="failed", **changes):
    outcome = {"status": status, "reason": "why", "instances": [], "error": Errors()}
    return made_up(method, problem, 1.0, **outcome, **changes)


def board_rows(*options, problem="poisson", track="full"):
    """A problem's rows in the leaderboard's CSV, by label, without the published ones."""
    cli("leaderboard", "-o", "site", "--no-published", *options)
    with Path("site/leaderboard.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["problem"], r["track"]) == (problem, track)]
    return {row["method"]: row for row in rows}


def board_errors(*options, **where):
    return {label: float(row["mean"]) for label, row in board_rows(*options, **where).items()}
