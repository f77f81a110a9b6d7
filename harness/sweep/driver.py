"""Works out what a suite still needs, has it run, and delivers each result as it comes."""

import io
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipbench.core.errors import InputError, describe
from pipbench.core.identity import identity, latest
from pipbench.core.result_file import Record, Result, plain, read_result
from pipbench.harness.running.measure import planned_record
from pipbench.harness.running.plan import Plan, make_plan
from pipbench.harness.running.records import new_stamp
from pipbench.harness.running.sources import FOLDERS
from pipbench.harness.store.delivery import Destination
from pipbench.harness.sweep.executors import Executor
from pipbench.harness.sweep.isolation import Order
from pipbench.harness.sweep.suite import Request

OWN_FILES = Path(__file__).resolve().parents[2]


class Job(NamedTuple):
    plan: Plan
    record: Record
    time_limit: float


def make_jobs(requests: Iterable[Request]) -> list[Job]:
    """Checks every request, and drops those that a K or seed which changes nothing repeats."""
    jobs: dict[str, Job] = {}
    for request in requests:
        arguments = request._asdict()
        time_limit = arguments.pop("time_limit")
        try:
            plan = make_plan(**arguments, device="cpu", runs_here=False)
        except InputError as error:
            raise InputError(
                f"For {request.method} on {request.problem}: {describe(error)}"
            ) from None
        record = planned_record(plan)
        first = jobs.setdefault(identity(record), Job(plan, record, time_limit))
        if first.record["source_hash"] != record["source_hash"]:
            raise InputError(
                f"Two methods or problems share a name in {request.method} on {request.problem}."
            )
    return list(jobs.values())


def hardware_of(executor: Executor, device: str | None) -> list[str]:
    replies = executor.hardware(device)
    for reply in replies:
        if reply.answer is None:
            raise InputError(str(reply.fault))
    return sorted({reply.answer.decode() for reply in replies if reply.answer})


def still_needed(
    jobs: Iterable[Job], known: Iterable[Record], hardware: Collection[str], retime: bool = False
) -> list[Job]:
    """The jobs whose last try is missing, failed, or made with other code or settings.

    With `retime`, also those whose times are void because they shared a device.
    """
    measured = (record for record in known if record["origin"] in ("local", "file"))
    tries = latest(r for r in measured if r["hardware"] in hardware)
    good = [r for r in tries if r["status"] != "failed" and not (retime and r["shared_device"])]
    done = {identity(record, "settings", "source_hash") for record in good}
    return [job for job in jobs if identity(job.record, "settings", "source_hash") not in done]


def run_jobs(
    jobs: list[Job], executor: Executor, destination: Destination, device: str | None, hardware: str
) -> Iterator[Record]:
    """`hardware` is what a run is filed under if its process dies before it can say."""
    for job_number, reply in executor.replies([_order(job, device) for job in jobs]):
        planned = jobs[job_number].record
        if reply.answer is None:
            fault = {
                "status": "failed",
                "reason": reply.fault,
                "device": None,
                "hardware": hardware,
            }
            result = Result(planned | new_stamp() | fault, {})
        else:
            result = read_result(io.BytesIO(reply.answer))
        on_gpu = " --device gpu" * bool(result.record["environment"].get("gpu"))
        result.record["command"] = planned["command"] + on_gpu  # A worker may have run a copy.
        destination.deliver(result)
        yield result.record


def warm_references(jobs: Iterable[Job]) -> None:
    """Slow references are computed once here, and not inside a run's time limit."""
    wanted = {(job.plan.problem, split) for job in jobs for split in ("pool", job.plan.split)}
    for problem, split in wanted:
        if problem.slow:
            with suppress(InputError):  # Each run that needs it will record the fault.
                problem.labels(split)


def _order(job: Job, device: str | None) -> Order:
    plan = job.plan
    request = {
        "method": plan.method_spec,
        "problem": plan.problem_spec,
        "k": plan.k or None,
        "seed": plan.seed,
        "settings": plain(plan.overrides),
        "budget": plan.budget,
        "split": plan.split,
    }
    ours = [OWN_FILES / folder for folder in FOLDERS]
    users = [path for path in plan.sources if not any(map(path.is_relative_to, ours))]
    return Order(
        request, device, job.time_limit, files={os.fspath(p): p.read_bytes() for p in users}
    )
