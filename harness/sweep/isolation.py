"""Runs one order in a fresh process under a time limit, so that its fault costs nothing else."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Order:
    request: dict[str, Any] | None
    """The arguments of `make_plan`, or None to ask for the hardware's name."""
    device: str | None
    time_limit: float = 120.0
    folder: str = field(default_factory=os.getcwd)
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The user's code by absolute path, for a machine that does not see the same files."""


class Reply(NamedTuple):
    answer: bytes | None
    fault: str | None = None


def carry_out(order: Order, environment: Mapping[str, str] | None = None) -> Reply:
    with tempfile.TemporaryDirectory(prefix="pipbench-") as name:
        scratch = Path(name)
        request, folder, search_path = _unpacked(order, scratch / "files")
        (scratch / "order.json").write_text(
            json.dumps({"request": request, "device": order.device})
        )
        variables = dict(os.environ if environment is None else environment)
        if search_path:
            variables["PYTHONPATH"] = os.pathsep.join(
                [*search_path, variables.get("PYTHONPATH", "")]
            )
        command = [
            sys.executable,
            "-P",
            "-m",
            "pipbench.harness.sweep.child",
            str(scratch / "order.json"),
        ]
        with (scratch / "log").open("wb") as log:
            code = _run(
                command, order.time_limit, cwd=folder, env=variables, stdout=log, stderr=log
            )
        if (scratch / "answer").exists():
            return Reply((scratch / "answer").read_bytes())
        if (scratch / "refusal.txt").exists():
            return Reply(None, (scratch / "refusal.txt").read_text())
        if code is None:
            return Reply(None, f"It was stopped at its time limit of {order.time_limit:g} s.")
        return Reply(None, f"{_ending(code)} {_last_line(scratch / 'log')}".strip())


def _run(command: list[str], seconds: float, **options: Any) -> int | None:
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, start_new_session=True, **options
    ) as child:
        try:
            return child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def _ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "Its process was killed (SIGKILL), most often for running out of memory."
    if code < 0:
        return f"Its process crashed with signal {-code} ({signal.strsignal(-code)})."
    return f"Its process exited with code {code}."


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 300))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]


def _unpacked(order: Order, root: Path) -> tuple[dict[str, Any] | None, Path, list[str]]:
    """The request, working folder and import path: in place if the files are here, or in a copy."""
    here = all(
        Path(p).is_file() and Path(p).read_bytes() == text for p, text in order.files.items()
    )
    if here and Path(order.folder).is_dir():
        return order.request, Path(order.folder), []

    def copied(path: str) -> Path:
        return root / Path(order.folder, path).resolve().relative_to("/")

    copied(".").mkdir(parents=True)
    for path, text in order.files.items():
        copied(path).parent.mkdir(parents=True, exist_ok=True)
        copied(path).write_bytes(text)
    request = order.request and dict(order.request)
    for key in ("method", "problem") if request else ():
        assert request
        file, _, name = request[key].rpartition(":")
        if file.endswith(".py"):
            request[key] = f"{copied(file)}:{name}"
    folders = {copied(path).parent for path in order.files}
    return request, copied("."), sorted(str(f) for f in folders if not (f / "__init__.py").exists())
