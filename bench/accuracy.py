"""Runs every method on `papers` at the smoke budget, and checks each error in `smoke_errors.json`.

python -m bench.accuracy [--update]
"""

import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from pipbench.harness.running.measure import measure
from pipbench.harness.running.plan import make_plan
from pipbench.leaderboard.ranking.entries import FLOOR
from pipbench.leaderboard.ranking.verdicts import NO_CHANGE, Thresholds, judge_error
from pipbench.methods.registry import METHODS
from pipbench.problems.registry import COLLECTIONS

COMMITTED = Path(__file__).with_name("smoke_errors.json")


def smoke_error(pair: tuple[str, str]) -> float | str:
    record = measure(make_plan(*pair, budget="smoke")).record
    if record.status == "failed":
        return f"failed: {record.reason}"
    return float(f"{record.error.mean:.3g}") if record.status == "ok" else record.status


def main() -> int:
    pairs = list(product(METHODS.built_in, COLLECTIONS["papers"]))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        found = dict(zip(map(" on ".join, pairs), pool.map(smoke_error, pairs), strict=True))
    if "--update" in sys.argv:
        COMMITTED.write_text(json.dumps(found, indent=1) + "\n")
    committed, faults = json.loads(COMMITTED.read_text()), 0
    for name in sorted({*committed, *found}):
        old, new = committed.get(name), found.get(name)
        if isinstance(old, float) and isinstance(new, float):
            agrees = judge_error(old, new, 100 * FLOOR, Thresholds()) == NO_CHANGE
        else:
            agrees = old == new == "not-applicable"
        if not agrees:
            faults += 1
            print(f"{name}: committed {old}, measured {new}")
    print(f"{len(found) - faults} passed, {faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
