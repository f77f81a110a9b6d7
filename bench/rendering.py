"""Times `pipbench leaderboard` on stores of growing size: `python -m bench.rendering`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.programs import PIPBENCH
from bench.stores import fill_store

if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    for runs in (1250, 2500, 5000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PIPBENCH_HOME"] = folder
            fill_store(runs)
            start = time.perf_counter()
            subprocess.run(
                [*PIPBENCH, "leaderboard"],
                check=True,
                capture_output=True,
            )
            size = Path(folder, "leaderboard/index.html").stat().st_size
            print(f"{runs} runs: {time.perf_counter() - start:.1f} s, {size / 1e6:.1f} MB")
