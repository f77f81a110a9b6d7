"""Shows how often the gate is right, on a clone of HEAD.

python -m bench.gate_trials [same] [slower] [worse]
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

SUBSET = "cholesky or chebyshev_recursion or (interpolation and batched)"
SLOWDOWN = (
    "harness/running/fitted.py",
    "        return self.solve(instances, points).values\n",
    """        from time import perf_counter as now

        start = now()
        values = self.solve(instances, points).values
        end = start + 1.25 * (now() - start)
        while now() < end:
            pass
        return values
""",
)
"""Every solver's call waits a quarter of its own time again."""
INACCURACY = (
    "methods/numerics/ridge.py",
    "jnp.maximum(ridge, floor)",
    "10 * jnp.maximum(ridge, floor)",
)
"""Ten times the ridge, and so ten times the error of the Cholesky solve."""
TRIALS = {
    "same": ("A commit against itself", 20, "", None),
    "slower": ("A 25% slowdown", 10, "slower", SLOWDOWN),
    "worse": ("A tenfold error", 3, "less accurate", INACCURACY),
}


def gate(clone: Path, busy: bool) -> tuple[int, str]:
    with ExitStack() as stack:
        if busy:
            spinner = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", "while True: pass"])
            )
            stack.callback(spinner.kill)
        command = [sys.executable, "-m", "bench.regress", "HEAD", "-k", SUBSET]
        home = os.environ | {"PIPBENCH_HOME": str(clone.parent / "home"), "MLFLOW_TRACKING_URI": ""}
        done = subprocess.run(command, cwd=clone, env=home, capture_output=True, text=True)
    if "The gate" not in done.stdout:
        raise RuntimeError(done.stderr)
    return done.returncode, done.stdout


def trials(
    clone: Path, title: str, count: int, wanted: str, plant: tuple[str, str, str] | None
) -> None:
    subprocess.run(["git", "checkout", "-q", "."], cwd=clone, check=True)
    if plant:
        file, old, new = plant
        text = (clone / file).read_text()
        assert old in text
        (clone / file).write_text(text.replace(old, new))
    hits = noisy = 0
    for number in range(count):
        code, output = gate(clone, busy=number % 3 == 2)
        hits += code == 1 and wanted in output
        noisy += "too noisy" in output
    print(f"{title}: the gate failed in {hits} of {count} trials", end=" ")
    print(f"({count // 3} with a core kept busy; {noisy} had a 'too noisy')", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        subprocess.run(
            ["git", "clone", "-q", str(Path(__file__).parents[1]), str(clone)], check=True
        )
        for name in sys.argv[1:] or TRIALS:
            trials(clone, *TRIALS[name])
