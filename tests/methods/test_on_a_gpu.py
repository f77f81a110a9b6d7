"""What only a GPU would use, rehearsed on the CPU."""

import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
from support import made_up

from bench import gpu, publish
from pipbench.core.codec import to_json
from pipbench.core.record import Environment
from pipbench.harness.sweep.driver import Job, make_jobs
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard import published
from pipbench.methods.contract import compiled
from pipbench.problems import get_problem


@pytest.mark.parametrize("count", [3, 2**19])
def test_answers_of_any_size_reach_the_host_whole(count):
    found = compiled.on_their_way_to_the_host([jnp.arange(count), jnp.ones(2)])
    assert np.array_equal(found[0], np.arange(count))
    assert np.array_equal(found[1], [1, 1])


def test_a_block_fits_in_its_share_of_the_card():
    card = SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 8e9})

    def at_once(problem, size):
        kernel = SimpleNamespace(equation=get_problem(problem).equation, bytes_per_instance=size)
        return compiled.instances_at_once(kernel, card)

    assert at_once("ode1", 1.0) == 2**14
    assert at_once("ode1", 1e7) == 100
    assert at_once("ode1", np.inf) == 1
    assert 256 < at_once("helmholtz", 1.0) < 1e9 / (8 * 4096)


@pytest.mark.parametrize(
    ("error", "on_cpu", "agrees"),
    [(2e-3, 1e-3, True), (1e-2, 1e-3, False), (1e-4, 1e-3, False), (1e-12, 1e-15, True)],
)
def test_an_error_is_checked_against_the_cpus(error, on_cpu, agrees):
    record = made_up("pil", "ode1", error, settings={"gained": 1})
    assert gpu.verdict(record, made_up("pil", "ode1", on_cpu))[0] is agrees


def test_a_run_that_the_deadline_cuts_short_is_dropped_and_one_that_overruns_has_failed():
    Path("suite.toml").write_text('methods = "pinn"\nproblems = "helmholtz"\ntime_limit = 0.1')
    (job,) = make_jobs(read_suite("suite.toml"))
    (record,) = gpu.runs_until(time.monotonic() + 600, [job], "cpu")
    assert "time limit" in record.reason
    deadline = time.monotonic() + gpu.LEAST_SECONDS + 0.5
    assert list(gpu.runs_until(deadline, [job._replace(time_limit=600)] * 2, "cpu")) == []


def test_publishing_takes_a_gpus_summaries_and_no_cpus(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(published, "FOLDER", tmp_path)
    place = Environment(versions={"jax": "1"}, commit="a" * 40)
    on_cpu = made_up("pil", "ode1", 0.1, environment=place)
    on_gpu = replace(on_cpu, id="b" * 32, hardware="card", environment=replace(place, gpu="card"))
    Path("runs").mkdir()
    Path("runs/gpu.jsonl").write_text(f"{to_json(on_cpu)}\n{to_json(on_gpu)}\n")
    monkeypatch.setattr(published, "read_arrays", lambda record: None)
    publish.publish([Path("runs")], [Job(None, on_cpu, 1)])
    assert [record.id for record in published.read_records()] == [on_gpu.id]
    assert "needs its predictions" in capsys.readouterr().out
