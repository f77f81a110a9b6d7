"""Wall-clock timing, in which only a call that warms up has its compilation set apart."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import jax
from jax.experimental.compilation_cache import compilation_cache

from pipbench.core.errors import last_users_line

T = TypeVar("T")

COMPILING = "/jax/core/compile/"
IN_XLA = f"{COMPILING}backend_compile_duration"


class Call(NamedTuple):
    seconds: float
    """All of them."""
    compiling: float
    """Those that JAX spent tracing, lowering and compiling."""
    compiled: str | None
    """The first function that XLA compiled, if any, with the user's line that called it."""


class Stopwatch:
    """It listens to JAX itself, so it works for a user's method with no help from that method."""

    def __init__(self) -> None:
        self.compile = 0.0
        self.tracing = 0.0
        """The part of `compile` outside XLA, in which a method's own Python runs."""
        self._spans: list[tuple[float, float]] = []
        self._xla_spans: list[tuple[float, float]] = []
        self._compiled: str | None = None

    def time(self, function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
        """For a first call: its seconds less its compilation, which is added to `compile`."""
        result, call = self.charge(function, *arguments)
        self.compile += call.compiling
        self.tracing += max(0.0, call.compiling - covered(self._xla_spans))
        return result, call.seconds - call.compiling

    def charge(self, function: Callable[..., T], *arguments: Any) -> tuple[T, Call]:
        """For a later call, which pays for whatever it compiles."""
        self._spans, self._xla_spans, self._compiled = [], [], None
        start = time.perf_counter()
        result = function(*arguments)
        seconds = time.perf_counter() - start
        return result, Call(seconds, min(covered(self._spans), seconds), self._compiled)

    def hear(self, event: str, start_time: float, end_time: float, **kwargs: Any) -> None:
        if event.startswith(COMPILING):
            self._spans.append((start_time, end_time))
        if event == IN_XLA:
            self._xla_spans.append((start_time, end_time))
            if self._compiled is None:
                frames = reversed(list(traceback.walk_stack(None)))
                self._compiled = f"{kwargs.get('fun_name')}{last_users_line(frames)}"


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
