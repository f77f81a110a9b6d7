"""Messages and progress bars. They go to stderr, leaving stdout to the results."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pipbench.core.privacy import without_secrets

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 5.0


def tell(message: str) -> None:
    print(without_secrets(message), file=sys.stderr, flush=True)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yields `items` under a bar; where stderr is a log, under a plain line every few seconds."""
    from rich.console import Console  # Every command has messages, and few have a bar.
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        yield from track(items, description, total, console=console, transient=True)
        return
    last = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            console.print(f"{description}: {done}/{total}", markup=False)
            last = time.monotonic()
