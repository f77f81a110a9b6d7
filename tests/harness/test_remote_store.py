"""A real MLflow server with basic auth, and a real PostgreSQL, both on loopback."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest
import requests
from support import background, board_rows, cli, free_port, listening, wait_for

from bench.programs import PIPBENCH
from pipbench.core.record import new_id
from pipbench.harness.store.delivery import open_store

pytestmark = pytest.mark.slow

TOY = ["run", "-m", "toys.py:Toy", "-p", "poisson"]
PASSWORD = "Hidden/one @two#three!"


def assert_no_secret(*texts):
    assert not any(word in text for text in texts for word in ("Hidden", "three"))


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory, blank_database):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    shutil.copy(blank_database, folder)
    options = ["--app-name", "basic-auth", "--backend-store-uri", "sqlite:///mlflow.db"]
    options += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    environment = os.environ | {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "only for this test",
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
    }
    command = [sys.executable, "-m", "mlflow", "server", *options]
    with background(command, cwd=folder, env=environment) as process:
        wait_for(lambda: listening(port), 300)

        def as_admin(endpoint, **body):
            url = f"http://127.0.0.1:{port}/api/{endpoint}"
            reply = requests.post(url, json=body, auth=("admin", PASSWORD), timeout=300)
            reply.raise_for_status()
            return reply.json()

        for user in ("first", "second"):
            as_admin("2.0/mlflow/users/create", username=user, password=PASSWORD)
        yield SimpleNamespace(port=port, process=process, as_admin=as_admin)


@pytest.fixture
def server(mlflow_server, monkeypatch, toys):
    """The server, behind a relay that fails each request whose path has a key of `faults` in it."""
    faults = {}

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = next((s for part, s in faults.items() if part in self.path), 0), b""
            if not status:
                upstream = http.client.HTTPConnection("127.0.0.1", mlflow_server.port, timeout=60)
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                status, content = reply.status, reply.read()
                upstream.close()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = relay

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()

        def log_in(user, password=PASSWORD):
            login = f"{user}:{password}@" if user else ""
            monkeypatch.setenv(
                "MLFLOW_TRACKING_URI", f"http://{login}127.0.0.1:{relay.server_port}"
            )

        log_in("first", quote(PASSWORD, safe=""))
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", new_id())
        yield SimpleNamespace(faults=faults, log_in=log_in, **vars(mlflow_server))
        relay.shutdown()


def test_a_result_waits_for_a_server_that_is_down_and_reaches_it_once(server, home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    assert "does not answer. Results will wait" in cli(*TOY).stderr
    (waiting,) = (home / "outbox-server").iterdir()
    copy = shutil.copy(waiting, "copy")
    assert "does not answer" in cli("leaderboard", code=1).stderr

    server.log_in("first")
    assert len(open_store().records()) == 1
    shutil.copy(copy, waiting)  # As if the process had died just before deleting it.
    store = open_store()
    (record,) = store.records()
    assert store.result(record).arrays["predictions"].shape == (68, 201)
    assert not (home / "mlflow.db").exists()


@pytest.mark.parametrize(
    ("user", "faults", "warning"),
    [(None, {}, "does not accept these credentials"), ("first", {"": 503}, "error 503")],
)
def test_trouble_is_told_before_training(server, user, faults, warning):
    server.log_in(user)
    server.faults.update(faults)
    said = cli("run", "-m", "toys.py:Noisy", "-p", "poisson").stderr
    assert said.index(warning) < said.index("chatter on stdout") < said.index("Kept in")


def test_a_second_user_is_told_to_name_her_own_experiment_and_can(server, monkeypatch):
    cli(*TOY)
    server.log_in("second")
    said = cli("run", "-m", "toys.py:Noisy", "-p", "poisson").stderr
    assert said.index("set MLFLOW_EXPERIMENT_NAME") < said.index("chatter on stdout")
    assert list(board_rows()) == ["toy"]  # What she cannot log does not stop her reading.
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "her own")
    assert list(board_rows()) == ["noisy"]


@pytest.mark.parametrize("part", ["log-batch", "set-tag", "mlflow-artifacts"])
def test_a_failed_request_loses_nothing_even_for_a_user_who_cannot_delete(
    server, home, monkeypatch, part
):
    name = os.environ["MLFLOW_EXPERIMENT_NAME"]
    experiment = server.as_admin("2.0/mlflow/experiments/create", name=name)["experiment_id"]
    grant = {"resource_type": "experiment", "resource_id": experiment, "permission": "EDIT"}
    server.as_admin("3.0/mlflow/users/permissions/grant", username="first", **grant)
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    server.faults[part] = 503
    result = cli(*TOY, "--json")
    assert "Kept in" in result.stderr
    assert board_rows() == {}
    server.faults.clear()
    assert list(board_rows()) == ["toy"]
    assert not list((home / "outbox-server").iterdir())
    runs = server.as_admin("2.0/mlflow/runs/search", experiment_ids=[experiment])["runs"]
    assert [run["info"]["status"] for run in runs] == ["FINISHED"]
    assert_no_secret(result.output)


def test_no_password_reaches_any_output_record_or_page(server, toys):
    leak = 'class Leaks(Toy):\n def fit(s, t): raise OSError(os.environ["MLFLOW_TRACKING_URI"])\n'
    toys.write_text(f"{toys.read_text()}\n{leak}")
    server.faults["mlflow-artifacts"] = 404
    command = [*PIPBENCH, "run", "-m", "toys.py:Leaks", "-p", "poisson", "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert "404" in done.stdout
    server.faults.clear()
    assert "first:***@" in board_rows()["leaks"]["reason"]
    assert_no_secret(done.stdout, Path("site/leaderboard.csv").read_text())


def test_a_paused_server_is_given_up_on(server, home):
    os.killpg(server.process.pid, signal.SIGSTOP)
    try:
        said = cli(*TOY).stderr
    finally:
        os.killpg(server.process.pid, signal.SIGCONT)
    assert "does not answer. Results will wait" in said
    assert list(board_rows()) == ["toy"]


def test_databricks_is_asked_for_an_experiments_path(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    assert "/Users/YOU/pipbench" in cli("leaderboard", code=1).stderr


@pytest.mark.parametrize("silent", [False, True])
def test_a_database_that_is_down_is_tried_once(toys, monkeypatch, silent):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1] if silent else free_port()
        uri = f"postgresql+psycopg2://me:{PASSWORD}@127.0.0.1:{port}/runs"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        said = cli("leaderboard", code=1).stderr
    assert said.endswith(f"at postgresql+psycopg2://127.0.0.1:{port}/runs does not answer.\n")


def test_a_database_used_directly_keeps_files_in_the_home(toys, home):
    if shutil.which("pg_virtualenv") is None and not os.environ.get("CI"):
        pytest.skip("PostgreSQL's pg_virtualenv is not on the PATH")
    script = f"""
psql -qc "CREATE USER me SUPERUSER PASSWORD '{PASSWORD}'"
MLFLOW_TRACKING_URI="postgresql+psycopg2://me:{PASSWORD}@127.0.0.1:$PGPORT/postgres" "$@"
"""
    command = ["pg_virtualenv", "-t", "sh", "-c", script, "sh", *PIPBENCH, *TOY]
    environment = os.environ | {"TMPDIR": "/tmp"}  # Its server runs as another user.
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert "Logged to postgresql+psycopg2://127.0.0.1:" in done.stderr
    assert_no_secret(done.stderr)
    assert len(list(home.rglob("result.npz"))) == 1
    assert not Path("mlruns").exists()
