"""Times `pipbench leaderboard` on stores of growing size: `python -m bench.rendering`.

These stores are filled behind pipbench's back, so the first reading also builds the index.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.programs import PIPBENCH
from bench.stores import fill_store


def seconds() -> float:
    start = time.perf_counter()
    subprocess.run([*PIPBENCH, "leaderboard"], check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    for runs in (1250, 2500, 5000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PIPBENCH_HOME"] = folder
            fill_store(runs)
            first, later = seconds(), seconds()
            size = Path(folder, "leaderboard/index.html").stat().st_size
            print(f"{runs} runs: {later:.1f} s ({first:.1f} s with indexing), {size / 1e6:.1f} MB")
