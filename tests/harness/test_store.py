"""MLflow tracking, and that nothing is lost, with real processes and a real server."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from support import background, cli, cli_json, free_port, listening, wait_for

from bench.programs import PIPBENCH
from bench.stores import multiply_runs
from pipbench.harness.store.client import Store
from pipbench.harness.store.delivery import open_store
from pipbench.harness.store.tracking import server_trouble

NOISY = ["run", "-m", "toys.py:Noisy", "-p", "poisson", "--budget", "smoke"]


def test_what_a_run_logs(stored, toys, home):
    record = cli_json(*NOISY)
    from mlflow import MlflowClient
    from mlflow.telemetry import get_telemetry_client

    client, run_id = MlflowClient(f"sqlite:///{home}/mlflow.db"), stored()[0]["run_id"]
    run = client.get_run(run_id)
    assert run.info.status == "FINISHED"
    assert run.data.params["setting.noise"] == "0.001"
    assert run.data.metrics["error.mean"] == record["error"]["mean"]
    assert [m.value for m in client.get_metric_history(run_id, "loss")] == [2.0, 0.5]
    assert {a.path for a in client.list_artifacts(run_id)} == {"record.json", "result.npz"}
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert get_telemetry_client() is None
    assert not list((home / "outbox").iterdir())
    assert not Path("mlruns").exists()


def test_eight_runs_started_at_once_on_a_new_store_all_land(toys):
    with ExitStack() as stack:
        commands = [[*PIPBENCH, *NOISY, "--seed", str(seed)] for seed in range(8)]
        processes = [
            stack.enter_context(background(c, stdout=subprocess.DEVNULL)) for c in commands
        ]
        assert [process.wait(240) for process in processes] == [0] * 8
    assert sorted(record["seed"] for record in open_store().records()) == list(range(8))


@pytest.mark.parametrize("step", ["log_batch", "set_tag"])
def test_a_kill_while_logging_ranks_nothing_and_the_run_lands_later_once(stored, toys, step):
    script = f"""
import os, sys
from pipbench.harness import cli
from pipbench.harness.store import client as store
store.MlflowClient.{step} = lambda *a, **k: os.kill(os.getpid(), 9)
cli.main()
"""
    assert subprocess.run([sys.executable, "-c", script, *NOISY]).returncode == -9
    assert Store().records() == []
    assert len(stored()) == len(stored()) == 1


def test_a_result_waits_for_a_server_that_is_down_and_reaches_it_once(
    toys, home, blank_database, monkeypatch
):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    assert "does not answer" in cli(*NOISY).stderr
    (waiting,) = (home / "outbox-server").iterdir()
    copy = shutil.copy(waiting, "copy")
    assert "does not answer" in cli("leaderboard", code=1).stderr

    shutil.copy(blank_database, "server.db")
    with closing(sqlite3.connect("server.db")) as connection, connection:
        connection.execute("DELETE FROM experiments WHERE name = 'pipbench'")
    server = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        "sqlite:///server.db",
    ]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with background(
        [*server, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"], env=quiet
    ):
        wait_for(lambda: listening(port))
        wait_for(lambda: server_trouble() is None)
        cli(*NOISY, "--seed", 1)
        shutil.copy(copy, waiting)  # As if the process had died just before deleting it.
        store = open_store()
        assert [record["seed"] for record in store.records()] == [0, 1]
        assert store.result(store.records()[0]).arrays["predictions"].shape == (68, 201)
    assert not (home / "mlflow.db").exists()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_home_works(stored, toys, home, monkeypatch, carry):
    cli(*NOISY)
    before = open_store().result(stored()[0]).arrays["predictions"]
    (home / "references").unlink()
    carry(home, "new place")
    shutil.rmtree(home, ignore_errors=True)
    monkeypatch.setenv("PIPBENCH_HOME", "new place")
    cli(*NOISY, "--seed", 1)
    assert np.array_equal(open_store().result(stored()[0]).arrays["predictions"], before)
    assert len(list(Path("new place").rglob("result.npz"))) == 2


def test_a_store_of_5000_runs_is_read_whole(stored, toys, home, monkeypatch):
    cli(*NOISY)
    (first,) = stored()
    multiply_runs(home / "mlflow.db", [first | {"seed": seed} for seed in range(1, 5000)])
    direct = stored()
    assert sorted(record["seed"] for record in direct) == list(range(5000))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home}/mlflow.db")  # Read in pages.
    assert {r["id"]: r for r in stored()} == {r["id"]: r for r in direct}


def test_a_damaged_file_in_the_outbox_is_set_aside(stored, toys, home):
    (home / "outbox").mkdir()
    (home / "outbox/broken.npz").write_bytes(b"PK")
    assert "set aside" in cli(*NOISY).stderr
    assert len(stored()) == 1


def test_a_damaged_database_keeps_the_result(toys, home):
    (home / "mlflow.db").write_bytes(b"not a database" * 100)
    assert "cannot be used" in cli(*NOISY).stderr
    assert len(list((home / "outbox").glob("*.npz"))) == 1
