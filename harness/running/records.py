"""Builds the record of a run, part by part."""

from dataclasses import replace

from pipbench.core.record import Errors, Record, Seconds
from pipbench.harness.running.references import References
from pipbench.methods.registry import FAMILIES
from pipbench.problems import Problem


def blank_record(
    method: str, references: References, k: int, seed: int, split: str = "test", noise: float = 0.0
) -> Record:
    """With nothing measured yet."""
    return Record(
        method=method,
        family=FAMILIES.get(method, "submission"),
        problem=references.problem.name,
        problem_version=references.version,
        statement=references.statement(split),
        split="test" if split == "test" else "validation",
        k=k,
        noise=noise,
        seed=seed,
        labelled=references.problem.pick(k, seed),
        error=Errors(),
        seconds=Seconds(),
    )


def with_budget_mark(record: Record, problem: Problem) -> Record:
    """Open-budget means trained beyond the standard limit, or for a time that is not given."""
    seconds = record.seconds
    if record.budget == "long":
        is_open = True
    elif record.is_built_in or record.status != "ok":
        is_open = False  # A built-in's standard budget is its steps, however slow the machine.
    elif seconds.fit is None:
        is_open = True
    else:
        spent = max(seconds.training or 0.0, seconds.fit + (seconds.setup or 0.0))
        is_open = bool(spent > problem.training_limit)
    return replace(record, open_budget=is_open)


def cautions(record: Record) -> list[str]:
    """What whoever reads this run's times must be told."""
    found = []
    if record.shared_device:
        found.append(
            "Another pipbench run used this device at the same time, so these times are marked as "
            "shared and are not ranked. The errors stand. For times, run it again on its own."
        )
    if (record.recompiled or 0) > 1:
        found.append(
            f"{record.recompiled} timed calls compiled again, and their times include that. "
            "`pipbench check` on the method says where."
        )
    return found
