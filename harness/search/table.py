"""Writes a search's best settings into a TOML file, and leaves the rest of that file as it is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from pipbench.core.codec import to_plain
from pipbench.core.errors import InputError, canonical
from pipbench.core.files import replacing, writable
from pipbench.methods.contract.tables import read_tuned


def check_table(path: Path) -> None:
    """Before the search, so that a fault here costs none of it."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"The table is written to a .toml file, not to {path}.")
    writable(path.parent)
    if path.exists():
        read_tuned(path)


def write_table(path: Path, name: str, settings: Mapping[str, Any], note: str) -> None:
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    table = tomlkit.table()
    table.add(tomlkit.comment(note))
    table.update(to_plain(dict(settings)))
    document[next((key for key in document if canonical(key) == name), name)] = table
    with replacing(path.resolve()) as file:
        file.write(tomlkit.dumps(document).encode())
