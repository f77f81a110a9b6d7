"""Serves a tree's pytest-benchmark suite to the gate, in place of pytest-benchmark's own timing."""

import runpy
import sys
from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pytest


class Fixture:
    """The part of pytest-benchmark's `benchmark` that the suite uses."""

    def __init__(self, timer: Callable[[Callable[[], Any]], Any]) -> None:
        self.timer = timer
        self.extra_info: dict[str, Any] = {}

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.timer(lambda: function(*arguments))


class Plugin:
    def __init__(self, serve: Callable[..., None]) -> None:
        self.serve = serve
        self.faults: list[str] = []

    @pytest.fixture
    def benchmark(self) -> Fixture:
        return self.fixture

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.faults.append(crash.message if crash else f"it was {report.outcome}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise SystemExit("the benchmarks cannot be collected")
        items = {item.name.removeprefix("test_"): item for item in session.items}

        def run(name: str, timer: Any) -> dict[str, Any]:
            self.fixture, self.faults = Fixture(timer), []
            session.config.hook.pytest_runtest_protocol(item=items[name], nextitem=None)
            if self.faults:
                raise RuntimeError(self.faults[0])
            return self.fixture.extra_info

        def subjects() -> list[str]:
            packages = iter_modules(list(import_module("pipbench").__path__)[:1], "pipbench.")
            return [str(import_module(package.name).__file__) for package in packages]

        self.serve(list(items), run, subjects)
        return True


if __name__ == "__main__":
    plugin = Plugin(runpy.run_path(sys.argv[1])["serve"])
    pytest.main(
        ["bench", "-q", "-p", "no:benchmark", "-p", "no:cacheprovider", *sys.argv[2:]], [plugin]
    )
