"""The embedded store, and that nothing is lost on the way to it."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import background, board_rows, cli, cli_json

from bench.programs import PIPBENCH
from bench.stores import multiply_runs
from pipbench.harness.store import delivery
from pipbench.harness.store.client import Store
from pipbench.harness.store.connection import client_for
from pipbench.harness.store.database import uri_of
from pipbench.harness.store.delivery import open_store

NOISY = ["run", "-m", "toys.py:Noisy", "-p", "poisson", "--budget", "smoke"]


def only_run(home):
    """MLflow's own client, and its id of the latest run."""
    store = open_store()
    latest = store.records()[-1]
    return client_for(uri_of(Path(home).resolve() / "mlflow.db")), store.run_ids[latest.id]


def test_what_a_run_logs(stored, toys, home):
    record = cli_json(*NOISY, "--k", 4, "--seed", 2)
    client, run_id = only_run(home)
    run = client.get_run(run_id)
    assert (run.info.status, run.info.run_name) == (
        "FINISHED",
        "noisy on poisson, K = 4, seed 2, smoke",
    )
    assert run.data.params["setting.noise"] == "0.001"
    assert run.data.metrics["error.mean"] == record["error"]["mean"]
    assert [m.value for m in client.get_metric_history(run_id, "loss")] == [2.0, 0.5]
    names = {artifact.path for artifact in client.list_artifacts(run_id)}
    assert names == {"record.json", "result.npz", "worst-instance.png"}
    assert next(home.rglob("*.png")).read_bytes().startswith(b"\x89PNG")
    assert not list((home / "outbox").iterdir())
    assert not Path("mlruns").exists()


def test_the_callers_process_is_left_as_it_was_and_sends_no_telemetry(stored, toys):
    script = """
import os, jax
before = dict(os.environ), dict(jax.config.values)
from pipbench.harness import *
from pipbench.methods import *
from pipbench.problems import *
assert all((Problem, Method, fit, load))
run("toys.py:Toy", "poisson", budget="smoke")
from mlflow.telemetry import get_telemetry_client
assert get_telemetry_client() is None
assert (dict(os.environ), dict(jax.config.values)) == before
"""
    plain = {name: os.environ[name] for name in ("PATH", "PIPBENCH_HOME", "TMPDIR")}
    subprocess.run([sys.executable, "-c", script], env=plain, check=True)
    assert len(stored()) == 1


@pytest.mark.slow
def test_eight_runs_started_at_once_on_a_new_store_all_land(toys):
    with ExitStack() as stack:
        commands = [[*PIPBENCH, *NOISY, "--seed", str(seed)] for seed in range(8)]
        processes = [
            stack.enter_context(background(c, stdout=subprocess.DEVNULL)) for c in commands
        ]
        assert [process.wait(400) for process in processes] == [0] * 8
    assert sorted(record.seed for record in open_store().records()) == list(range(8))


@pytest.mark.slow
@pytest.mark.parametrize("step", ["log_batch", "set_tag"])
def test_a_kill_while_logging_ranks_nothing_and_the_run_lands_later_once(stored, toys, home, step):
    script = f"""
import os, mlflow
from pipbench.harness import cli
mlflow.MlflowClient.{step} = lambda *a, **k: os.kill(os.getpid(), 9)
cli.main()
"""
    quiet = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    assert subprocess.run([sys.executable, "-c", script, *NOISY], env=quiet).returncode == -9
    assert Store().records() == []
    assert len(stored()) == len(stored()) == 1
    client, run_id = only_run(home)
    assert len(client.get_metric_history(run_id, "loss")) == 2


@pytest.mark.parametrize(
    ("carry", "name"), [(shutil.move, "new place"), (shutil.copytree, "a%20b ?#ü")]
)
def test_a_moved_or_copied_home_works(stored, toys, home, monkeypatch, carry, name):
    cli(*NOISY)
    before = np.load(next(home.rglob("result.npz")))["predictions"]
    (home / "references").unlink()
    carry(home, name)
    shutil.rmtree(home, ignore_errors=True)
    monkeypatch.setenv("PIPBENCH_HOME", name)
    cli(*NOISY, "--seed", 1)
    store = open_store()
    first, _ = store.records()
    assert np.array_equal(store.result(first).arrays["predictions"], before)
    assert len(list(Path(name).rglob("result.npz"))) == 2
    assert [path.parent.name for path in Path().rglob("mlflow.db")] == [name]
    client, run_id = only_run(name)
    assert len(client.list_artifacts(run_id)) == 3


def test_a_run_deleted_in_mlflow_leaves_the_store_and_comes_back(stored, toys, home):
    cli(*NOISY)
    client, run_id = only_run(home)
    client.delete_run(run_id)
    assert stored() == []
    client.restore_run(run_id)
    (home / "index.jsonl").write_text("damaged")
    assert len(stored()) == 1


def test_a_named_experiment_takes_new_runs_and_hides_no_earlier_one(
    stored, toys, home, monkeypatch
):
    cli(*NOISY)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    cli(*NOISY, "--seed", 1)
    client, run_id = only_run(home)
    assert client.get_experiment(client.get_run(run_id).info.experiment_id).name == "mine"
    assert len(stored()) == 2


def test_a_store_of_many_pages_is_read_whole(stored, toys, home, monkeypatch):
    cli(*NOISY)
    (first,) = stored()
    multiply_runs(replace(first, seed=seed) for seed in range(1, 1100))
    searched, indexed = stored(), stored()
    assert sorted(record.seed for record in searched) == list(range(1100))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri_of(home / "mlflow.db"))
    assert {r.id: r for r in stored()} == {r.id: r for r in indexed} == {r.id: r for r in searched}


def test_a_read_only_home_still_gives_a_leaderboard(stored, toys, home):
    cli("run", "-m", "toys.py:Toy", "-p", "poisson")
    (home / "index.stamp").unlink()
    cli(*NOISY, "--out", home / "outbox")
    (home / "references").unlink()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*as_user, *PIPBENCH, "leaderboard", "--no-published"]
    done = subprocess.run(command, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert (done.returncode, "toy" in done.stdout) == (0, True), done.stderr
    assert "Using a temporary folder" in done.stderr
    assert 'class="instances"' in next(Path().glob("pipbench-leaderboard-*/index.html")).read_text()


def test_a_full_disk_still_prints_the_scores_and_names_the_cause(toys):
    command = ["sh", "-c", 'ulimit -f 20 && exec "$@"', "sh", *PIPBENCH, *NOISY]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Relative L2 error" in done.stdout) == (1, True)
    assert "File too large. The result could not be saved" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_result_that_does_not_fit_is_saved_elsewhere(stored, toys, monkeypatch):
    def write(result, folder, real=delivery.write_result):
        if folder.name == "outbox":
            raise OSError(28, "No space left on device")
        return real(result, folder)

    monkeypatch.setattr(delivery, "write_result", write)
    said = cli("run", "-m", "toys.py:Toy", "-p", "poisson", code=1).stderr
    assert "No space left on device" in said
    cli(*said.partition("run: pipbench ")[2].split())
    assert list(board_rows()) == ["toy"]


def test_a_damaged_file_in_the_outbox_is_set_aside(stored, toys, home):
    (home / "outbox").mkdir()
    (home / "outbox/broken.npz").write_bytes(b"PK")
    assert "set aside" in cli(*NOISY).stderr
    assert len(stored()) == 1


def test_a_damaged_database_keeps_the_result(toys, home):
    (home / "mlflow.db").write_bytes(b"not a database" * 100)
    said = cli(*NOISY).stderr
    assert "cannot be used" in said
    assert "Logged to" not in said
    assert len(list((home / "outbox").glob("*.npz"))) == 1
