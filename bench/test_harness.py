"""Start-up, reading the store, and rendering the leaderboard."""

import subprocess
from functools import cache

import pytest
from typer.testing import CliRunner

from bench.programs import PIPBENCH
from bench.stores import fill_store
from pipbench.harness.cli import app
from pipbench.harness.store.delivery import open_store

RUNS = 500


@cache
def filled():
    fill_store(RUNS)


def test_cli_start_up(benchmark):
    command = [*PIPBENCH, "--help"]
    assert b"leaderboard" in benchmark(subprocess.check_output, command)


@pytest.fixture
def store():
    filled()
    return open_store()


def test_reading_the_store(benchmark, store):
    assert len(benchmark(store.records)) >= RUNS


def test_rendering(benchmark, store, tmp_path):
    result = benchmark(CliRunner().invoke, app, ["leaderboard", "-o", str(tmp_path)])
    assert result.exit_code == 0
