"""When two records are tries at the same thing."""

import json
from collections.abc import Iterable

from pipbench.core.result_file import Record


def latest(records: Iterable[Record], *more_keys: str) -> list[Record]:
    """The last try at each run. Runs that differ in one of `more_keys` count as different."""
    ordered = sorted(records, key=lambda record: record["created"])
    return list({identity(record, *more_keys): record for record in ordered}.values())


def identity(record: Record, *more_keys: str) -> str:
    keys = ("method", "problem", "problem_version", "split", "k", "seed", "budget", "overrides")
    return json.dumps([record[key] for key in (*keys, *more_keys)], sort_keys=True)
