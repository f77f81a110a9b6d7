"""A record as MLflow's parameters, metrics and tags, and back."""

import json
import re
from collections.abc import Mapping

from pipbench.core.result_file import Record
from pipbench.methods.settings import as_text

TAG_LENGTH = 5000


def params_of(record: Record) -> dict[str, str]:
    names = ("method", "problem", "problem_version", "k", "seed", "budget", "split")
    settings = {f"setting.{name}": value for name, value in record["settings"].items()}
    values = {name: record[name] for name in names} | settings
    return {name: as_text(value) for name, value in values.items()}


def metrics_of(record: Record) -> dict[str, float]:
    values = {
        f"{group}.{name}": value
        for group in ("error", "seconds")
        for name, value in record[group].items()
    }
    values["failed_instances"] = record["failed_instances"]
    values["peak_memory_bytes"] = record["environment"].get("peak_memory_bytes")
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


def history_metrics(record: Record) -> dict[str, float]:
    return {
        re.sub(r"[^\w.-]+", "_", f"{name}.{quantity}"): point[quantity]
        for name, point in record["benchmarks"].items()
        for quantity in ("seconds", "error")
        if point[quantity] is not None
    }


def tags_of(record: Record) -> dict[str, str]:
    """The record travels in tags too, so that one search reads a whole store."""
    few = {name: times[:: len(times) // 16 + 1] for name, times in record["samples"].items()}
    labels = {name: str(record[name]) for name in ("status", "hardware", "origin")}
    commit = {"commit": str(record["environment"].get("commit"))}
    return record_tags(record | {"samples": few}) | labels | commit


def record_tags(record: Record) -> dict[str, str]:
    text = json.dumps(record, separators=(",", ":"))
    starts = range(0, len(text), TAG_LENGTH)
    return {f"pipbench.record.{start:09}": text[start : start + TAG_LENGTH] for start in starts}


def record_in(tags: Mapping[str, str]) -> Record:
    parts = sorted(name for name in tags if name.startswith("pipbench.record."))
    return dict(json.loads("".join(tags[name] for name in parts)))
