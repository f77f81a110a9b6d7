"""Wall-clock timing, with compilation kept apart."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

import jax
from jax.experimental.compilation_cache import compilation_cache

T = TypeVar("T")

SAMPLING_SECONDS = {"smoke": 0.05, "standard": 1.0, "long": 1.0}
MOST_SAMPLES = 200


class Stopwatch:
    """Times calls, less whatever JAX reports as tracing, lowering or compiling during them.

    It listens to JAX itself, so it works for a user's method with no help from that method.
    """

    def __init__(self) -> None:
        self.compile = 0.0
        self._spans: list[tuple[float, float]] = []

    def time(self, function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
        self._spans.clear()
        start = time.perf_counter()
        result = function(*arguments)
        elapsed = time.perf_counter() - start
        compiling = covered(self._spans)
        self.compile += compiling
        return result, max(elapsed - compiling, 0.0)

    def sample(self, call: Callable[[int], object], seconds: float) -> list[float]:
        """Times `call(0)`, `call(1)`... at least once, until time or `MOST_SAMPLES` runs out."""
        samples, deadline = [], time.perf_counter() + seconds
        for number in count():
            samples.append(self.time(call, number)[1])
            if len(samples) == MOST_SAMPLES or time.perf_counter() > deadline:
                break
        return samples

    def hear(self, event: str, start_time: float, end_time: float, **kwargs: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            self._spans.append((start_time, end_time))


def covered(spans: list[tuple[float, float]]) -> float:
    """The length of the union of spans; one trace may lie inside another."""
    total, reached = 0.0, -float("inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """A stopwatch, with JAX's persistent cache off, since a hit would falsify the compile time."""
    watch, was_enabled = Stopwatch(), jax.config.values["jax_enable_compilation_cache"]
    jax.config.update("jax_enable_compilation_cache", False)
    compilation_cache.reset_cache()
    jax.monitoring.register_event_time_span_listener(watch.hear)
    try:
        yield watch
    finally:
        jax.monitoring.unregister_event_time_span_listener(watch.hear)
        jax.config.update("jax_enable_compilation_cache", was_enabled)
        compilation_cache.reset_cache()
