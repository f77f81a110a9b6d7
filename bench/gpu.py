"""Makes the most of a short time on a GPU, on a node with no network.

    python -m bench.gpu FILE.jsonl [--suite timing] [--seconds 450] [--device gpu]

It makes the suite's runs in order, one at a time, and stops at the deadline. Each record is added
to the file as it finishes, without its predictions, and `bench.publish` takes that file. Run again,
it does what is left. It exits 1 if an error is unlike the one that is published for the CPU.
"""

import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import jax
import typer

from pipbench.core.codec import to_json
from pipbench.core.identity import have_same_settings, request_of
from pipbench.core.record import Record
from pipbench.core.result_file import read_result
from pipbench.harness.sweep import driver
from pipbench.harness.sweep.isolation import carry_out
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard import published
from pipbench.leaderboard.render.units import error_text, seconds_text

LEAST_SECONDS = 5.0
PHASES = ("fit", "compile", "latency", "batched")
FACTOR, FLOOR = 3.0, 1e-10
"""Two errors agree within this factor, or if both are under this floor, where rounding decides."""


def verdict(record: Record, on_cpu: Record | None) -> tuple[bool, str]:
    """Whether a run is like the CPU's, and a few words on that."""
    if on_cpu is None or not have_same_settings(record, on_cpu):
        return record.status != "failed", record.reason or "no CPU run to check it against"
    if record.error.mean is None or on_cpu.error.mean is None:
        return record.status == on_cpu.status, record.reason or f"{on_cpu.status} on the CPU"
    ratio = max(record.error.mean, FLOOR) / max(on_cpu.error.mean, FLOOR)
    return 1 / FACTOR <= ratio <= FACTOR, f"{ratio:.2g} times the CPU's error"


def runs_until(deadline: float, jobs: Sequence[driver.Job], device: str) -> Iterator[Record]:
    """A run that the deadline cuts short is dropped: it says nothing of the method.

    References that are not in the cache are computed inside a run, and so within the deadline.
    """
    for job in jobs:
        if (left := deadline - time.monotonic()) < LEAST_SECONDS:
            return
        order = driver.order_for(job, device)
        reply = carry_out(replace(order, time_limit=min(order.time_limit, left)))
        if reply.answer is not None:
            yield read_result(io.BytesIO(reply.answer), arrays=()).record
        elif time.monotonic() < deadline:
            yield replace(job.record, status="failed", reason=reply.fault)


def main(file: Path, suite: str = "timing", seconds: float = 450.0, device: str = "gpu") -> None:
    deadline = time.monotonic() + seconds
    jax.config.update("jax_platforms", "cpu")  # The GPU is for the runs' own processes.
    done = {driver.exact_run(run) for run in published.records_in(file)} if file.exists() else set()
    jobs = [
        j for j in driver.make_jobs(read_suite(suite)) if driver.exact_run(j.record) not in done
    ]
    on_cpu = {request_of(run): run for run in published.read_records() if not run.environment.gpu}
    verdicts = []
    for record in runs_until(deadline, jobs, device):
        if record.environment.versions:
            with file.open("a", encoding="utf-8") as lines:
                lines.write(to_json(published.summary_of(record)) + "\n")
        agrees, words = verdict(record, on_cpu.get(request_of(record)))
        verdicts.append(agrees)
        times = record.seconds
        phases = ", ".join(f"{name} {seconds_text(getattr(times, name))}" for name in PHASES)
        print(
            f"{'' if agrees else 'UNLIKE THE CPU: '}{record.method} on {record.problem}: "
            f"{error_text(record.error.mean)}, {words}; {phases}",
            flush=True,
        )
    print(
        f"{sum(verdicts)} passed, {verdicts.count(False)} failed, {len(jobs) - len(verdicts)} left"
    )
    raise typer.Exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    typer.run(main)
