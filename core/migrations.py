"""Brings what any release stored up to today's format. Everything stored is read through here."""

import re
import shlex
from contextlib import suppress
from typing import Any

from pipbench.core.codec import from_plain
from pipbench.core.errors import InputError
from pipbench.core.history import Checkpoint
from pipbench.core.identity import source_text
from pipbench.core.record import FORMAT, Record


def check_format(found: object, name: object) -> None:
    if type(found) is not int or not 1 <= found <= FORMAT:
        raise InputError(f"{name} has format {found!r}; this pipbench reads formats 1 to {FORMAT}.")


def migrated_record(stored: dict[str, Any], name: object) -> dict[str, Any]:
    """Format 2 only adds keys, and all but two of them start at their defaults."""
    check_format(stored.get("format"), name)
    if stored["format"] == FORMAT:
        return stored
    source = _method_in(stored.get("command")) if stored.get("family") == "submission" else None
    # The hash covers the problem's files too, so it tells code apart on one problem only.
    return stored | {"format": FORMAT, "code": stored.get("source_hash"), "source": source}


def read_record(stored: dict[str, Any], name: object) -> Record:
    """For what pipbench itself wrote. A foreign file's values need checking as well."""
    migrated = migrated_record(stored, name)
    try:
        return from_plain(Record, migrated)
    except (TypeError, AttributeError) as error:
        cause = re.sub(r"^\S+\(\) ", "it ", str(error))
        raise InputError(f"{name} is not a record that this pipbench reads: {cause}.") from None


def migrated_solver(header: dict[str, Any], name: object) -> dict[str, Any]:
    """A saved solver's header, under the method and settings that now make the same solver."""
    check_format(header.get("format"), name)
    header, settings = {"noise": 0.0} | header, header.get("settings")
    if not isinstance(settings, dict):
        return header
    if header.get("method") == "classical" and "scheme" not in settings:
        return header | {"settings": settings | {"scheme": "general"}}
    if header.get("method") != "pil-newton" or "slabs" not in settings:
        return header
    settings = dict(settings)
    if not (slabs := settings.pop("slabs")):
        return header | {"settings": settings}
    points = settings.get("points", [0])[0] or 40
    moved = {
        "scheme": "slabs",
        "resolution": [points, slabs],
        "tolerance": min(max(settings.get("tolerance", 0.0), 1e-15), 0.1),
        "solves": settings.get("solves"),
        "largest_error": settings.get("largest_error", 0.0),
    }
    return header | {"method": "classical", "settings": moved}


def read_checkpoint(stored: dict[str, Any]) -> Checkpoint:
    benchmarks = stored["benchmarks"]
    if isinstance(benchmarks, dict):  # Format 1 kept them by name.
        benchmarks = [{"name": name} | values for name, values in benchmarks.items()]
    return from_plain(Checkpoint, stored | {"benchmarks": benchmarks})


def _method_in(command: object) -> str | None:
    with suppress(ValueError, IndexError):
        words = shlex.split(command) if isinstance(command, str) else []
        return source_text(words[words.index("--method") + 1])
    return None
