"""A record as MLflow's name, parameters, metrics and tags, and back."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pipbench.core.codec import to_json
from pipbench.core.history import Checkpoint
from pipbench.core.migrations import read_record
from pipbench.core.record import Record
from pipbench.methods.contract.settings import as_text

TAG_LENGTH = 5000
MOST_SAMPLES = 16
ID, COMPLETE, HISTORY = "pipbench.id", "pipbench.complete", "pipbench.history"
PART = "pipbench.record."
VERSION = "pipbench.version"
"""Gives a format 1 run on a user's problem the version and fingerprint that it proved to have."""


def name_of(record: Record) -> str:
    details = [f"K = {record.k}", f"seed {record.seed}"]
    if record.noise:
        details.append(f"noise {record.noise:g}")
    if record.budget != "standard":
        details.append(record.budget)
    details += [f"{name}={as_text(value)}" for name, value in record.overrides.items()]
    return f"{record.method} on {record.problem}, {', '.join(details)}"[:250]


def params_of(record: Record) -> dict[str, str]:
    values = {
        "method": record.method,
        "problem": record.problem,
        "problem_version": record.problem_version,
        "k": record.k,
        "noise": record.noise,
        "seed": record.seed,
        "budget": record.budget,
        "split": record.split,
    }
    settings = {f"setting.{name}": value for name, value in record.settings.items()}
    return {name: as_text(value) for name, value in (values | settings).items()}


def metrics_of(record: Record) -> dict[str, float]:
    values = {f"error.{name}": value for name, value in vars(record.error).items()}
    values |= {f"seconds.{name}": value for name, value in vars(record.seconds).items()}
    values |= {
        "failed_instances": record.failed_instances,
        "peak_memory_bytes": record.environment.peak_memory_bytes,
        "peak_device_memory_bytes": record.environment.peak_device_memory_bytes,
    }
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


def checkpoint_metrics(checkpoint: Checkpoint) -> dict[str, float]:
    return {
        re.sub(r"[^\w.-]+", "_", f"{benchmark.name}.{quantity}"): value
        for benchmark in checkpoint.benchmarks
        for quantity, value in (("seconds", benchmark.seconds), ("error", benchmark.error))
        if value is not None
    }


def tags_of(record: Record) -> dict[str, str]:
    """The record travels in tags too, so that one search reads a whole store."""
    labels = {
        "status": record.status,
        "hardware": record.hardware,
        "origin": record.origin,
        "code": record.code,
        "commit": record.environment.commit,
    }
    parts = in_parts(replace(record, samples=record.samples.thinned(MOST_SAMPLES)))
    return parts | {name: str(value) for name, value in labels.items()}


def in_parts(value: Record | Checkpoint) -> dict[str, str]:
    text = to_json(value)
    starts = range(0, len(text), TAG_LENGTH)
    return {f"{PART}{start:09}": text[start : start + TAG_LENGTH] for start in starts}


def joined(tags: Mapping[str, str]) -> dict[str, Any]:
    return dict(json.loads("".join(tags[name] for name in sorted(tags) if name.startswith(PART))))


def record_in(tags: Mapping[str, str], name: object) -> Record:
    record = read_record(joined(tags), name)
    if VERSION not in tags:
        return record
    version, fingerprint = json.loads(tags[VERSION])
    statement = replace(record.statement, fingerprint=fingerprint)
    return replace(record, problem_version=version, statement=statement)
