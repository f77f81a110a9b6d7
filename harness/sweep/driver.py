"""Works out what a suite still needs, has it run, and delivers each result as it comes."""

import io
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pipbench.core.codec import to_plain
from pipbench.core.errors import InputError, describe
from pipbench.core.identity import current, request_of, revision_of
from pipbench.core.privacy import without_secrets
from pipbench.core.record import Record, new_id, now
from pipbench.core.result_file import Arrays, Result, read_result
from pipbench.harness.running.measure import planned_record, prepare_test_sets
from pipbench.harness.running.plan import Plan, make_plan
from pipbench.harness.running.references import References
from pipbench.harness.running.sources import is_own_file
from pipbench.harness.store.delivery import Destination, Receipt
from pipbench.harness.sweep.executors import Executor
from pipbench.harness.sweep.isolation import Order
from pipbench.harness.sweep.suite import Request


class Job(NamedTuple):
    plan: Plan
    record: Record
    time_limit: float


def make_jobs(requests: Iterable[Request]) -> list[Job]:
    """Checks every request, and drops those that a K or seed which changes nothing repeats."""
    jobs: dict[object, Job] = {}
    shared: dict[str, References] = {}
    for request in requests:
        arguments = request._asdict()
        time_limit = arguments.pop("time_limit")
        try:
            plan = make_plan(**arguments, device="cpu", runs_here=False)
            references = shared.setdefault(plan.problem.name, plan.references)
            if references.problem is not plan.problem:
                raise InputError(f"Another problem in the suite is called {plan.problem.name}.")
            plan = replace(plan, references=references)
            record = planned_record(plan)
        except InputError as error:
            raise InputError(
                f"For {request.method} on {request.problem}: {describe(error)}"
            ) from None
        jobs.setdefault((request_of(record), record.code), Job(plan, record, time_limit))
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
    counting = current(record for record in known if record.origin in ("local", "file"))
    done = {
        exact_run(record)
        for record in counting
        if record.hardware in hardware
        and record.status != "failed"
        and not (retime and record.shared_device)
    }
    return [job for job in jobs if exact_run(job.record) not in done]


def exact_run(record: Record) -> object:
    """Equal for two records only if one command would make both, from the very same files."""
    return request_of(record), revision_of(record), record.source_hash


def run_jobs(
    jobs: list[Job], executor: Executor, destination: Destination, device: str | None, hardware: str
) -> Iterator[tuple[Record, Receipt]]:
    """`hardware` is what a run is filed under if its process dies before it can say."""
    for job_number, reply in executor.replies([order_for(job, device) for job in jobs]):
        plan, planned, _ = jobs[job_number]
        if reply.answer is None:
            failed = replace(planned, status="failed", reason=without_secrets(str(reply.fault)))
            record = replace(failed, id=new_id(), created=now(), device=None, hardware=hardware)
            arrays: Arrays = {}
        else:
            record, arrays = read_result(io.BytesIO(reply.answer))
        # A worker may have run a copy of the user's files, as another user.
        record = replace(
            record,
            command=plan.command + (" --device gpu" if record.environment.gpu else ""),
            source=planned.source,
            source_id=planned.source_id,
        )
        if plan.references.is_problem_of(Result(record, arrays)):
            record = replace(record, problem_version=planned.problem_version)
        yield record, destination.deliver(Result(record, arrays), plan.references)


def warm_references(jobs: Iterable[Job]) -> None:
    """Slow references are computed once here, and not inside a run's time limit."""
    for plan in (job.plan for job in jobs if job.plan.problem.slow and not job.plan.objection):
        with suppress(InputError):  # Each run that needs it will record the fault.
            prepare_test_sets(plan)
            plan.references.labeller.prepare("pool", plan.problem.pick(plan.k, plan.seed))


def order_for(job: Job, device: str | None) -> Order:
    plan = job.plan
    request = {
        "method": plan.method_spec,
        "problem": plan.problem_spec,
        "k": plan.k or None,
        "noise": plan.noise,
        "seed": plan.seed,
        "settings": to_plain(plan.overrides),
        "budget": plan.budget,
        "split": plan.split,
    }
    users = [path for path in plan.sources if not is_own_file(path)]
    return Order(
        request, device, job.time_limit, files={os.fspath(p): p.read_bytes() for p in users}
    )
