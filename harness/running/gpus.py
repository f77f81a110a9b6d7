"""Which NVIDIA cards a process can use, however its environment names them."""

import os
import subprocess
from contextlib import suppress
from itertools import takewhile


def installed_gpus() -> list[str]:
    """Their UUIDs, in the driver's order."""
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, timeout=30).split()
    return []


def visible_gpus() -> list[str]:
    """As CUDA reads `CUDA_VISIBLE_DEVICES`: the list ends at an entry such as -1."""
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return installed_gpus()
    entries = (entry.strip() for entry in os.environ["CUDA_VISIBLE_DEVICES"].split(","))
    return list(takewhile(lambda e: e.isdigit() or e.startswith(("GPU-", "MIG-")), entries))


def card_of(number: int) -> str:
    """One name for the card that is this process's GPU `number`, the same in every process."""
    visible, installed = visible_gpus(), installed_gpus()
    entry = visible[number] if number < len(visible) else str(number)
    if not entry.isdigit():
        return next((uuid for uuid in installed if uuid.startswith(entry)), entry)
    if int(entry) < len(installed):
        return installed[int(entry)]
    return f"{int(entry)} of job {os.environ.get('SLURM_JOB_ID')}"  # Each job counts from 0.
