import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from support import background, cli, free_port, listening, wait_for

from bench.programs import PIPBENCH
from pipbench.core.result_file import read_result
from pipbench.harness.sweep.driver import make_jobs, still_needed
from pipbench.harness.sweep.isolation import Order, carry_out
from pipbench.harness.sweep.suite import SUITES, read_suite
from pipbench.problems import InputError


def suite(*methods, extra=""):
    names = ", ".join(f'"toys.py:{name}"' for name in methods)
    Path("suite.toml").write_text(
        f'methods = [{names}]\nproblems = "poisson"\nbudget = "smoke"\n{extra}'
    )
    return "suite.toml"


def pending(*arguments):
    return cli("sweep", *arguments, "--dry-run").stdout.splitlines()


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", SUITES)
def test_built_in_suites_are_valid(name):
    jobs = make_jobs(read_suite(name))
    assert len({job.plan.command for job in jobs}) == len(jobs) > 10


def test_a_k_or_seed_that_changes_nothing_is_not_run():
    Path("s.toml").write_text(
        'methods = ["classical", "interpolation"]\nproblems = "poisson"\n'
        'k = [4, "pool"]\nseeds = [0, 1]'
    )
    found = [(j.plan.method.name, j.plan.k, j.plan.seed) for j in make_jobs(read_suite("s.toml"))]
    assert found == [
        ("classical", 0, 0),
        ("interpolation", 4, 0),
        ("interpolation", 4, 1),
        ("interpolation", 32, 0),
    ]


def test_method_restricts_a_suite_or_takes_it_over(toys):
    assert {request.method for request in read_suite("paper", "PIL")} == {"pil"}
    jobs = make_jobs(read_suite("paper", "toys.py:Noisy"))
    assert [
        job.plan.k for job in jobs if job.plan.seed == 2 and job.plan.problem.name == "poisson"
    ] == [2, 4, 8, 16, 32]


def test_a_suite_saved_on_windows_in_another_case_is_the_same():
    Path("a.toml").write_text('methods = ["mlp-pi2"]\nproblems = ["ode1"]\n[settings]\nsteps = 5\n')
    Path("b.toml").write_bytes(
        b'\xef\xbb\xbfMethods = "MLP_Pi2"\r\nPROBLEMS = ["Ode1"]\r\n[Settings]\r\nSteps = 5\r\n'
    )
    a, b = (make_jobs(read_suite(name))[0].record for name in ("a.toml", "b.toml"))
    assert (a.method, a.problem, a.settings) == (b.method, b.problem, b.settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('methods = "pil"\nseed = 1', "'seed'. Did you mean 'seeds'"),
        ('methods = "pil"\n[[runs]]\nproblem = "ode1"', "Did you mean 'problems'"),
        ('methods = "pil"\nk = 10001', "to 10000"),
        ('methods = "pil"\nseeds = []', "`seeds` is empty"),
        ("methods = [pil]", "not valid TOML"),
        ("methods = 3", "names in quotes"),
        ('problems = "ode1"', "needs `methods`"),
        (f'methods = "all"\nseeds = {list(range(999))}', "limit of 20,000 runs"),
    ],
)
def test_a_bad_suite_names_the_cause(text, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        make_jobs(read_suite("bad.toml"))


def test_a_fault_costs_only_its_own_run_and_is_recorded(stored, toys):
    hang = '[[runs]]\n[[runs]]\nmethods = "toys.py:Waits"\ntime_limit = 1'
    result = cli("sweep", suite("Segfaults", "Killed", "Toy", extra=hang), code=1)
    reasons = {record.method: record.reason for record in stored()}
    assert reasons.pop("toy") is None
    assert "Segmentation" in reasons["segfaults"]
    assert "out of memory" in reasons["killed"]
    assert "time limit of 1 s" in reasons["waits"]
    assert "1 ok, 0 not-applicable, 3 failed" in result.stdout
    assert len(pending("suite.toml")) == 3


def test_a_change_in_a_local_import_outdates_a_run(toys):
    Path("sweep_helper.py").write_text("GAIN = 1\n")
    toys.write_text(toys.read_text() + "\ndef later():\n    import sweep_helper\n")
    arguments = (suite("Toy"), "--out", "out")
    cli("sweep", *arguments)
    assert "0 ok, 0 not-applicable, 0 failed, 1 already done" in cli("sweep", *arguments).stdout
    Path("sweep_helper.py").write_text("GAIN = 2\n")
    assert len(pending(*arguments)) == 1


def test_changed_settings_version_or_hardware_outdate_a_run(toys):
    jobs = make_jobs(read_suite(suite("Noisy")))
    done = replace(jobs[0].record, hardware="here")
    assert still_needed(jobs, [done], ["here"]) == []
    assert still_needed(jobs, [replace(done, shared_device=True)], ["here"], retime=True) == jobs
    for change in ({"settings": {"noise": 1}}, {"problem_version": "0-a"}, {"hardware": "there"}):
        assert still_needed(jobs, [replace(done, **change)], ["here"]) == jobs


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_keeps_finished_runs_and_leaves_no_process(stored, toys, how):
    restore = [
        "-c",
        "import signal; signal.signal(2, signal.default_int_handler);"
        "import pipbench.harness.cli as c; c.main()",
    ]
    with background([PIPBENCH[0], *restore, "sweep", suite("Toy", "Waits")]) as sweep:
        wait_for(Path("started").exists)
        sweep.send_signal(how)
        assert sweep.wait(60) != 0
        wait_for(lambda: gone(int(Path("started").read_text().split()[0])))
    assert [record.method for record in stored()] == ["toy"]


def test_files_are_unpacked_on_a_machine_that_lacks_them(toys, tmp_path):
    files = {
        "/elsewhere/mine.py": b"from base_toys import Toy",
        "/elsewhere/base_toys.py": toys.read_bytes(),
    }
    request = {"method": "mine.py:Toy", "problem": "poisson", "budget": "smoke"}
    reply = carry_out(Order(request, None, folder="/elsewhere", files=files))
    assert reply.fault is None
    assert b'"status":"ok"' in reply.answer


@pytest.mark.slow
def test_a_real_cluster_survives_the_loss_of_a_worker_and_gets_the_users_file(stored, toys):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    suite("Waits")
    with ExitStack() as stack:
        stack.enter_context(background([*dask, "scheduler", "--port", str(port), *local]))
        for _ in range(2):
            worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
            stack.enter_context(background(worker, cwd="/"))
        wait_for(lambda: listening(port))
        command = [*PIPBENCH, "sweep", "suite.toml", "--scheduler", address]
        sweep = stack.enter_context(background(command, stdout=subprocess.DEVNULL))
        wait_for(Path("started").exists)
        child, worker = map(int, Path("started").read_text().split())
        shutil.move(toys, "hidden")  # The second try can only use the copy that was sent.
        os.kill(worker, signal.SIGKILL)
        wait_for(lambda: gone(child))
        Path("go").touch()
        assert sweep.wait(120) == 0
    assert sorted((r.method, r.status) for r in stored()) == [("waits", "ok")]


@pytest.mark.slow
def test_local_workers_keep_their_blas_threads_and_mark_shared_runs(toys, monkeypatch):
    toys.write_text(
        toys.read_text()
        + """
class Meets(Noisy):
    def fit(self, task):
        Path(f"here{task.seed}").touch()
        while len(list(Path().glob("here?"))) < 2:
            time.sleep(0.05)
        return super().fit(task)
"""
    )
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    command = ["sweep", suite("Meets", extra="seeds = [0, 1]\ntime_limit = 100"), "--device", "cpu"]
    subprocess.run([*PIPBENCH, *command, "--workers", "2", "--out", "out"], check=True)
    records = [read_result(path).record for path in Path("out").iterdir()]
    assert [record.shared_device for record in records] == [True, True]
    assert "OPENBLAS_NUM_THREADS" not in records[0].environment.variables
