"""The hardware and software that a run was measured on."""

import json
import os
import platform
import resource
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import scipy

from pipbench.core.record import Environment
from pipbench.harness.running.devices import cpu_name, device_name
from pipbench.problems.cpu import usable_cores

LIBRARIES = ("pipbench", "jax", "jaxlib", "flax", "optax", "numpy", "scipy")
THREAD_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "XLA_FLAGS")


def hardware_name(device: Any) -> str:
    """Times are compared only between runs for which this is the same."""
    host = f"{cpu_name()}, {len(usable_cores())} threads"
    return host if device.platform == "cpu" else f"{device_name(device)} on {host}"


def describe_environment(device: Any) -> Environment:
    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return Environment(
        cpu=cpu_name(),
        threads=len(usable_cores()),
        gpu=None if device.platform == "cpu" else device_name(device),
        blas=f"{blas.get('name')} {blas.get('version')}",
        variables={name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ},
        precision="float64",
        system=f"{platform.system()} {platform.machine()}",
        versions={"python": platform.python_version()} | _versions(),
        commit=own_commit(),
        peak_memory_bytes=_peak_memory(),
        peak_device_memory_bytes=(device.memory_stats() or {}).get("peak_bytes_in_use"),
    )


def own_commit() -> str | None:
    """The commit of pipbench itself: of its checkout, or the one that it was installed from."""
    root = Path(__file__).resolve().parents[2]
    if (root / ".git").exists():
        return commit_of(root)
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("pipbench").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])
    return None


def commit_of(folder: Path) -> str | None:
    """The commit checked out there, with `-dirty` after it if tracked files have changed."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(
            command, cwd=folder, text=True, stderr=subprocess.DEVNULL
        ).strip()
    return None


def _versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _peak_memory() -> int:
    # Linux's getrusage carries the parent's peak into a child; this file does not.
    with suppress(OSError, IndexError):
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak
