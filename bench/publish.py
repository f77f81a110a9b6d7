"""Puts finished runs into the published results, and lists what the suites still lack.

    python -m bench.publish [FOLDER...]

The folders are those of `pipbench sweep SUITE --out FOLDER`. Only runs that a published suite asks
for are taken, made with today's code at a clean commit. Each replaces its earlier try.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from pipbench.core.identity import identity, latest
from pipbench.core.result_file import Record, read_result
from pipbench.harness.exchange.verification import Verifier
from pipbench.harness.sweep.driver import Job, make_jobs
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard import published
from pipbench.leaderboard.ranking.rules import TRACKS, on_track
from pipbench.leaderboard.render import fields

SUITES = ("standard", "paper", "chebyshev", "work-precision")
CODE = ("settings", "source_hash")


def wanted_jobs() -> list[Job]:
    return make_jobs(request for suite in SUITES for request in read_suite(suite))


def publish(folders: Sequence[Path], jobs: Sequence[Job]) -> None:
    today = {identity(job.record, *CODE) for job in jobs}
    asked, verifier = {identity(job.record) for job in jobs}, Verifier()
    records = [record for record in published.read_records() if identity(record) in asked]
    known, files = {record["id"] for record in records}, {}
    for path in sorted(path for folder in folders for path in folder.glob("*.npz")):
        if (record := read_result(path, arrays=()).record)["id"] in known:
            continue
        if fault := _fault(record, today):
            print(f"Left out {path.name}: {fault}.")
            continue
        verifier.rescored(read_result(path))
        records.append(published.summary_of(record))
        files[record["id"]] = path
    kept = sorted(latest(records, "hardware"), key=_order)
    for problem, group in groupby(kept, key=lambda record: record["problem"]):
        summaries = list(group)
        published.write_problem(problem, summaries, _pictured(summaries, files))


def _fault(record: Record, today: set[str]) -> str | None:
    commit = record["environment"].get("commit")
    if identity(record, *CODE) not in today:
        return "no published suite asks for it, with today's code and settings"
    if record["shared_device"]:
        return "it shared its device"
    # A run whose process died has no environment, and is published as the failure that it is.
    if record["environment"] and (commit is None or commit.endswith("-dirty")):
        return "it was not made at a clean commit"
    return None


def _order(record: Record) -> tuple[object, ...]:
    return (
        record["problem"],
        record["method"],
        record["k"],
        str(record["overrides"]),
        record["seed"],
    )


def _pictured(
    summaries: Sequence[Record], files: Mapping[str, Path]
) -> Iterator[tuple[Record, published.Arrays]]:
    """The first seed that solved, of each entry on a track."""
    solved = [r for r in summaries if r["status"] == "ok" and any(on_track(r, t) for t in TRACKS)]
    for _, runs in groupby(solved, key=lambda record: (record["method"], record["k"])):
        record = min(latest(runs), key=lambda run: run["seed"])
        if record["id"] in files:
            yield record, read_result(files[record["id"]], fields.ARRAYS).arrays
        elif arrays := published.read_arrays(record):
            yield record, arrays


def main(folders: Sequence[Path]) -> None:
    jobs = wanted_jobs()
    if missing := [folder for folder in folders if not folder.is_dir()]:
        sys.exit(f"There is no folder {missing[0]}.")
    if folders:
        publish(folders, jobs)
    records = published.read_records()
    for title, keys in (("are missing", ()), ("are missing or from other code", CODE)):
        done = {identity(record, *keys) for record in records}
        left = [job for job in jobs if identity(job.record, *keys) not in done]
        print(f"{len(left)} of {len(jobs)} runs {title}.")
    print("".join(f"  {job.plan.command}\n" for job in left[:10]), end="")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
