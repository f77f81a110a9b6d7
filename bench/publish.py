"""Puts finished runs into the published results, and lists what the suites still lack.

    python -m bench.publish [FOLDER...]

The folders hold what `pipbench sweep SUITE --out FOLDER` or `bench.gpu` wrote. Runs are taken only
if they were made with today's code at a clean commit and, on a CPU, if a published suite asks for
them. Each replaces its earlier try. A GPU's run is replaced only by a later one on the same
hardware. A run that shared its device gives its errors, and no times.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from pipbench.core.identity import current, entries_in, request_of
from pipbench.core.record import Record
from pipbench.core.result_file import PICTURE_ARRAYS, Result, read_result
from pipbench.harness.exchange.verification import Verifier
from pipbench.harness.sweep.driver import Job, exact_run, make_jobs
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard import published
from pipbench.leaderboard.ranking.rules import TRACKS, on_track

SUITES = ("standard", "paper", "chebyshev", "work-precision", "frontier")


def wanted_jobs() -> list[Job]:
    return make_jobs(request for suite in SUITES for request in read_suite(suite))


def publish(folders: Sequence[Path], jobs: Sequence[Job]) -> None:
    asked, verifier = {request_of(job.record) for job in jobs}, Verifier()
    records = [r for r in published.read_records() if r.environment.gpu or request_of(r) in asked]
    known, files = {record.id for record in records}, {}
    for record, path in _found_in(folders):
        if record.id in known:
            continue
        if fault := _fault(record, jobs):
            print(f"Left out {record.method} on {record.problem}, in {path.name}: {fault}.")
            continue
        if path.suffix == ".npz":
            verifier.rescored(read_result(path))
            files[record.id] = path
        elif not record.environment.gpu:
            print(f"Left out a run in {path.name}: a CPU's run needs its predictions.")
            continue
        records.append(published.summary_of(record))
    write(records, files)


def _found_in(folders: Sequence[Path]) -> Iterator[tuple[Record, Path]]:
    for folder in folders:
        for path in sorted(folder.glob("*.npz")):
            yield read_result(path, arrays=()).record, path
        for path in sorted(folder.glob("*.jsonl")):
            yield from ((record, path) for record in published.records_in(path))


def write(records: Sequence[Record], files: Mapping[str, Path]) -> None:
    """`files` has the result file of each run that was not published before, by its id."""
    for problem, group in groupby(sorted(current(records), key=_order), lambda run: run.problem):
        summaries = list(group)
        published.write_problem(problem, summaries, list(_pictured(summaries, files)))


def _fault(record: Record, jobs: Sequence[Job]) -> str | None:
    commit = record.environment.commit
    if record.environment.gpu:
        if not any(job.record.source_hash == record.source_hash for job in jobs):
            return "it was not made with today's code"
    elif exact_run(record) not in (
        exact_run(j.record) for j in jobs if j.record.code == record.code
    ):
        return "no published suite asks for it, with today's code and settings"
    if record.shared_device and record.method == "classical":
        return "it shared its device, and others are timed against it"
    # A run whose process died has no environment, and is published as the failure that it is.
    if record.environment.versions and (commit is None or commit.endswith("-dirty")):
        return "it was not made at a clean commit"
    return None


def _order(record: Record) -> tuple[object, ...]:
    return record.problem, record.method, record.k, str(record.overrides), record.seed


def _pictured(summaries: Sequence[Record], files: Mapping[str, Path]) -> Iterator[Result]:
    """The first seed that solved, of each entry on a track."""
    solved = [r for r in summaries if r.status == "ok" and any(on_track(r, t) for t in TRACKS)]
    for _, tries in entries_in(solved):
        record = min(reversed(tries), key=lambda run: run.seed)
        if record.id in files:
            yield Result(record, read_result(files[record.id], PICTURE_ARRAYS).arrays)
        elif arrays := published.read_arrays(record):
            yield Result(record, arrays)


def main(folders: Sequence[Path]) -> None:
    jobs = wanted_jobs()
    if missing := [folder for folder in folders if not folder.is_dir()]:
        sys.exit(f"There is no folder {missing[0]}.")
    if folders:
        publish(folders, jobs)
    records = [record for record in published.read_records() if not record.environment.gpu]
    for title, key in (("are missing", request_of), ("are missing or from other code", exact_run)):
        done = set(map(key, records))
        left = [job for job in jobs if key(job.record) not in done]
        print(f"{len(left)} of {len(jobs)} runs {title}.")
    print("".join(f"  {job.plan.command}\n" for job in left[:10]), end="")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
