"""The device that a run uses, and how much memory it has."""

import os
import platform
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import jax

from pipbench.core.errors import InputError, choose
from pipbench.problems.cpu import devices


def find_device(kind: str | None) -> Any:
    """The first device of that kind; with None, the one that JAX prefers."""
    if kind is None:
        return devices()[0]
    kind = choose("device", kind, ("cpu", "gpu"))
    try:
        return devices(kind)[0]
    except RuntimeError as error:
        hint = " On an NVIDIA machine, install the `cuda` extra." if kind == "gpu" else ""
        raise InputError(f"JAX finds no {kind.upper()} here.{hint}") from error


def computing_on(device: Any) -> ExitStack:
    """Float64, and full-precision float32 products, for this thread and only inside the block."""
    stack = ExitStack()
    stack.enter_context(jax.enable_x64(True))
    stack.enter_context(jax.default_device(device))
    if device.platform != "cpu":
        stack.enter_context(jax.default_matmul_precision("highest"))
    return stack


def cpu_name() -> str:
    if platform.system() == "Darwin":
        return subprocess.check_output(
            ["sysctl", "-n", "machdep.cpu.brand_string"], text=True
        ).strip()
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
        if "model name" in facts:  # Cloud machines give many generations one model name.
            generation = f"family {facts.get('cpu family')}, model {facts.get('model')}"
            return f"{facts['model name']} ({generation})"
    return platform.machine()


def device_name(device: Any) -> str:
    return cpu_name() if device.platform == "cpu" else str(device.device_kind)


def memory_limit(device: Any) -> int:
    """In bytes: the accelerator's memory, or the machine's, or its container's if that is less."""
    if statistics := device.memory_stats():
        return int(statistics["bytes_limit"])
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)
