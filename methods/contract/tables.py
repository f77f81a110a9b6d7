"""Tables of defaults by problem, in TOML: a user's own, and those of the built-in methods."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipbench.core.errors import InputError, canonical
from pipbench.core.files import read_toml

BUILT_IN = Path(__file__).parents[1] / "tuned"


def read_tuned(path: str | Path) -> dict[str, dict[str, Any]]:
    """A file that `pipbench tune` wrote, as a method's `tuned`."""
    tables: dict[str, dict[str, Any]] = {}
    for name, table in read_toml(Path(path), "table of settings").items():
        if not isinstance(table, dict):
            raise InputError(
                f"In {path}, {name!r} must stand under a problem's name, as [poisson]."
            )
        if canonical(name) in tables:
            raise InputError(f"{path} has two tables for {canonical(name)}.")
        tables[canonical(name)] = table
    return tables


def tuned_defaults(name: str, over: Mapping[str, Mapping[str, Any]] = {}) -> dict[str, Any]:
    """A built-in method's per-problem defaults, laid `over` those of a method that it extends."""
    own = read_tuned(BUILT_IN / f"{name}.toml")
    return {key: {**over.get(key, {}), **own.get(key, {})} for key in {*over, *own}}
