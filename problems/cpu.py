"""The CPU, on which references are computed whatever device a method runs on."""

import os
from contextlib import ExitStack, suppress
from typing import Any

import jax

ASYNC_DISPATCH = "jax_cpu_enable_async_dispatch"

# JAX does not read this variable itself. pipbench's own processes set it, and so may a user.
if (_CHOSEN := os.environ.get(ASYNC_DISPATCH.upper())) is not None:
    jax.config.update(ASYNC_DISPATCH, _CHOSEN.lower() not in ("0", "false"))


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def devices(kind: str | None = None) -> list[Any]:
    """JAX's devices. If this is what starts JAX, the CPU runs each call on the calling thread.

    pipbench waits for every answer, so handing a call to another thread only adds to its latency.
    JAX reads the setting once, as it starts, and the caller's value is put back.
    """
    before = jax.config.values[ASYNC_DISPATCH]
    if _CHOSEN is None:
        jax.config.update(ASYNC_DISPATCH, False)
    try:
        return list(jax.devices(kind))
    finally:
        jax.config.update(ASYNC_DISPATCH, before)


def on_cpu() -> ExitStack:
    """Float64 on the CPU, for this thread and only inside the block."""
    stack = ExitStack()
    stack.enter_context(jax.enable_x64(True))
    with suppress(RuntimeError):  # JAX_PLATFORMS can leave the CPU out.
        stack.enter_context(jax.default_device(devices("cpu")[0]))
    return stack
