"""Times each benchmark on both sides in short, interleaved rounds, so noise hits both alike."""

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pipbench.core.errors import InputError
from pipbench.core.privacy import without_secrets
from pipbench.core.progress import progress
from pipbench.harness.gate.trees import Tree
from pipbench.harness.running.sources import source_hash

Command = Callable[[Tree], Sequence[str]]
"""How to start a `server.serve` process for a tree."""

BURST_SECONDS = 0.012
SECONDS_FOR_A_BENCHMARK = 2.0
ROUNDS = (8, 40)
SLOW_SECONDS, SLOW_ROUNDS = 3.0, 3
"""Work that takes seconds, such as training, averages out its own noise."""
PATIENCE_SECONDS = 1800


class Side:
    """A server process. If it dies, the current benchmark has crashed, and it is replaced."""

    def __init__(self, tree: Tree, command: Command) -> None:
        self.tree, self._command, self._stack = tree, command, ExitStack()
        self._start()

    def _start(self) -> None:
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        pipes = {"PIPBENCH_ORDERS": str(theirs_in), "PIPBENCH_REPLIES": str(theirs_out)}
        self._log = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            self._command(self.tree),
            cwd=self.tree.folder,
            env=self.tree.environment | pipes,
            pass_fds=(theirs_in, theirs_out),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self._orders = self._stack.enter_context(os.fdopen(ours_out, "wb", buffering=0))
        self._replies = self._stack.enter_context(os.fdopen(ours_in))
        self._alive = True

    def send(self, order: object) -> None:
        if not self._alive:
            self.close()
            self._start()
            self.receive()
        with suppress(BrokenPipeError):
            self._orders.write(json.dumps(order).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        ready = select.select([self._replies], [], [], PATIENCE_SECONDS)[0]
        if ready and (line := self._replies.readline()):
            reply = dict(json.loads(line))
            return reply | {"crash": without_secrets(reply["crash"])} if "crash" in reply else reply
        self._alive = False
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 600))
        last_words = " ".join(self._log.read().decode(errors="replace").split())
        ending = "died" if ready else "hung"
        return {"crash": f"its process {ending}. {without_secrets(last_words)}"}

    def ask(self, order: object) -> dict[str, Any]:
        self.send(order)
        return self.receive()

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._stack.close()


def measure_both(
    pair: tuple[Tree, Tree], command: Command, only: Collection[str] | None = None
) -> dict[str, list[dict[str, Any] | None]]:
    """For each benchmark, what the base and the working tree found, in two fresh processes.

    A side's findings hold its `rounds` of seconds. They are None if it has no such benchmark.
    """
    with ExitStack() as stack:
        sides = [Side(tree, command) for tree in pair]
        offered = []
        for side in sides:
            stack.callback(side.close)
        for side in sides:
            if "crash" in (hello := side.receive()):
                raise InputError(f"Cannot compare: in the {side.tree.name}, {hello['crash']}")
            offered.append(hello["names"])
        names = [n for n in dict.fromkeys(offered[1] + offered[0]) if only is None or n in only]
        found: dict[str, list[dict[str, Any] | None]] = {}
        for name in progress(names, "Timing", len(names)):
            present = [side for side, own in zip(sides, offered, strict=True) if name in own]
            findings = dict(zip(present, _interleave(present, name), strict=True))
            for side in present:
                _prove(side.tree, pair, findings[side])
            found[name] = [findings.get(side) for side in sides]
        return found


def _interleave(sides: list[Side], name: str) -> list[dict[str, Any]]:
    for side in sides:  # Both prepare at once; nothing that they time now is kept.
        side.send(name)
    last = {side: side.receive() for side in sides}
    rounds: dict[Side, list[float]] = {side: [] for side in sides}
    last = {side: side.ask(1) if "seconds" in reply else reply for side, reply in last.items()}
    slowest = max(max(reply.get("seconds", 0) for reply in last.values()), 1e-7)
    calls = max(1, int(BURST_SECONDS / slowest))
    wanted = int(SECONDS_FOR_A_BENCHMARK / (2 * calls * slowest))
    least = ROUNDS[0] if slowest < SLOW_SECONDS else SLOW_ROUNDS
    for number in range(min(max(wanted, least), ROUNDS[1])):
        for side in sides[:: -1 if number % 2 else 1]:
            if "seconds" in last[side]:
                last[side] = side.ask(calls)
                rounds[side] += [last[side]["seconds"]] if "seconds" in last[side] else []
    return [
        (side.ask(0) if "seconds" in last[side] else last[side]) | {"rounds": rounds[side]}
        for side in sides
    ]


def _prove(tree: Tree, pair: tuple[Tree, Tree], findings: dict[str, Any]) -> None:
    """Raises unless the code under test came from `tree`, and none from the other."""
    other = pair[tree is pair[0]]
    files = [Path(file).resolve() for file in findings.pop("files", []) if "-packages/" not in file]
    for file in files:
        if file.is_relative_to(other.root) and not file.is_relative_to(tree.root):
            raise InputError(
                f"Cannot compare: the {tree.name} imported {file} from the {other.name}."
            )
    if "subjects" in findings:
        subjects = [
            Path(file).resolve() for file in findings["subjects"] if "-packages/" not in file
        ]
        inside = [file for file in subjects if file.is_relative_to(tree.root)]
        if not inside:
            raise InputError(
                "Cannot compare: the code under test is not imported from this repository, "
                f"but from {', '.join(findings['subjects'])}."
            )
        findings["proof"] = {str(f.relative_to(tree.root)): source_hash([f])[:8] for f in inside}
