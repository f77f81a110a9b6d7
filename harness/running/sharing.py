"""Notices when two of a user's runs use one device at once, which spoils the times of both."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pipbench.harness.running.gpus import card_of
from pipbench.problems.cpu import usable_cores


@contextmanager
def sharing(device: Any) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether another run has overlapped this block so far."""
    is_cpu = device.platform == "cpu"
    parts = [f"core {core}" for core in usable_cores()] if is_cpu else [card_of(device.id)]
    with ExitStack() as stack:
        overlaps = []
        for part in parts:
            with suppress(OSError):  # A full disk must not cost the run.
                overlaps.append(stack.enter_context(_using(part)))
        yield lambda: any(overlapped() for overlapped in overlaps)


@contextmanager
def _using(part: str) -> Iterator[Callable[[], bool]]:
    """Every run holds a shared lock on the part's file, and adds a byte to it as it starts.

    An earlier run shows as a lock, and a later one as a byte.
    """
    name = f"pipbench-{os.getuid()}-{hashlib.sha256(part.encode()).hexdigest()[:12]}"
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
    descriptor = os.open(Path(tempfile.gettempdir(), name), flags, 0o600)
    try:
        size, occupied = os.fstat(descriptor).st_size, False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            occupied = True
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.write(descriptor, b".")
        yield lambda: occupied or os.fstat(descriptor).st_size != size + 1
    finally:
        os.close(descriptor)
