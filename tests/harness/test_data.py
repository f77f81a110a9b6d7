"""Instances beyond the ranges and beyond the pool, noisy labels, and large test sets."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_json, relative, rewrite

from pipbench.harness import run
from pipbench.harness.running.fitted import make_task
from pipbench.harness.running.measure import measure
from pipbench.harness.running.plan import make_plan
from pipbench.methods import Method
from pipbench.problems import (
    Axis,
    Equation,
    InputError,
    Parameter,
    Problem,
    Stored,
    Value,
    get_problem,
)
from pipbench.problems.data import labeller


def decay(points=11, **changes):
    equation = Equation(
        axes=[Axis("t", 0, 1, points)],
        parameters=[Parameter("start", 1, 2)],
        linear=lambda u, at, p: u.t + u.value,
        conditions=[Value("t", "low", lambda at, p: p.start)],
    )
    given = {"solution": lambda at, p: p.start * np.exp(-at.t), "pool": 4, "test": 6} | changes
    return Problem(name="decay", equation=equation, **given)


class Clamped(Method):
    """Exact within the ranges, and blind beyond them."""

    uses_labels = False

    def fit(self, task):
        return lambda p, points: min(p["start"], 2) * np.exp(-points[:, 0])


class Brittle(Clamped):
    def fit(self, task):
        solve = super().fit(task)
        return lambda p, points: solve(p, points) if p["start"] < 3 else 1 / 0


def errors(method, problem):
    return run(method, problem, budget="smoke", out="out")["error"]


def test_listed_instances_are_scored_in_their_order_in_and_out_of_range():
    listed = {"test": [{"start": 1.5}, {"start": 4}], "out_of_range": [{"start": 2.5}]}
    found = errors(Clamped, decay(**listed))
    assert found["per_instance"] == pytest.approx([0, 0.5])
    assert found["out_of_range"] == pytest.approx(0.2)


def test_drawn_instances_lie_beyond_the_ranges_and_change_no_version():
    problem = decay(out_of_range={"start": (1.5, 3)})
    starts = problem.instances("out-of-range")[:, 0]
    assert (len(starts), starts.min() > 2, starts.max() <= 3) == (6, True, True)
    assert errors(Clamped, problem)["out_of_range"] == pytest.approx(np.mean(1 - 2 / starts))
    assert problem.edition == decay().edition
    assert errors(Clamped, decay())["out_of_range"] is None


def test_a_crash_out_of_range_costs_only_that_instance():
    found = errors(Brittle, decay(out_of_range=[{"start": 2.5}, {"start": 4}]))
    assert (found["mean"], found["out_of_range"]) == pytest.approx((0, 0.6))


def test_stored_data_can_have_a_second_test_set():
    def stored(starts):
        return Stored({"start": starts}, np.outer(starts, np.exp(-np.linspace(0, 1, 11))))

    problem = decay(solution=stored(np.linspace(1, 2, 10)), out_of_range=stored([4.0]))
    assert errors(Clamped, problem)["out_of_range"] == pytest.approx(0.5)
    with pytest.raises(InputError, match="pool of 4"):
        make_plan("interpolation", problem, k=5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stat": (2, 3)}, "start"),
        ({"start": 3}, r"takes \(low, high\)"),
        ({"start": (1, 2)}, "hardly reach beyond"),
        ([{"start": 1.5}], "lies within all the ranges"),
    ],
)
def test_a_second_test_set_that_cannot_be_meant_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        decay(out_of_range=given)


def test_a_k_beyond_the_pool_draws_on_and_is_not_ranked():
    printed = cli("run", "-m", "interpolation", "-p", "poisson", "--k", 70, "--out", "out").stdout
    assert "would rank" in printed
    task, pool = make_task(make_plan("interpolation", "poisson", k=70)), get_problem("poisson")
    assert np.array_equal(task.vectors[:32], pool.instances("pool"))
    assert len(np.unique(np.vstack([task.vectors, pool.instances("test")]), axis=0)) == 70 + 68
    assert np.allclose(task.labels[-1], pool.reference(task.examples[-1]))


@given(st.floats(1e-3, 1), st.integers(0, 1000))
def test_noise_is_a_share_of_each_label_and_the_same_at_every_k(share, seed):
    problem = decay(4001)
    clean, few, more = (
        make_task(make_plan("interpolation", problem, k=k, seed=seed, noise=noise)).labels
        for k, noise in ((4, 0), (4, share), (6, share))
    )
    assert list(map(relative, few, clean)) == pytest.approx([share] * 4, rel=0.06)
    assert np.array_equal(few, more[:4])


def test_noise_reaches_the_record_and_never_the_test_set_or_the_next_run():
    options = ("run", "-m", "interpolation", "-p", "poisson", "--budget", "smoke", "--out", "out")
    clean, noisy, again = (cli_json(*options, "--noise", share) for share in (0, 0.3, 0))
    assert (noisy["noise"], "--noise 0.3" in noisy["command"]) == (0.3, True)
    assert noisy["error"]["mean"] != clean["error"]["mean"] == again["error"]["mean"]
    assert make_plan("classical", "poisson", noise=0.3).noise == 0
    assert "noise" in cli(*options, "--noise", 5, code=2).stderr


def test_export_and_score_cover_noise_and_the_second_test_set(stored):
    options, problem = ("-p", "poisson", "--k", 4, "--noise", 0.1), get_problem("poisson")
    cli("export", *options, "-o", "task.npz")
    task, x = np.load("task.npz"), problem.grid[:, 0]
    own = make_task(make_plan("interpolation", problem, k=4, noise=0.1))
    assert np.array_equal(task["labels"], own.labels)

    def exact(part):
        return sum(np.sin(np.outer(task[f"{part}_omega{n}"], x)) for n in (1, 2)) - 0.1 * x

    np.savez("p.npz", predictions=1.01 * exact("test"), out_of_range=1.2 * exact("out_of_range"))
    record = cli_json("score", "p.npz", *options, "--name", "mine")
    found = (record["error"]["mean"], record["error"]["out_of_range"], record["noise"])
    assert found == pytest.approx((0.01, 0.2, 0.1))
    cli("submit", "-m", "mine", "-o", "mine.zip")
    cli("verify", "mine.zip")
    rewrite("mine.zip", "record.json", lambda record: record["error"].update(out_of_range=0.1))
    assert "out_of_range" in cli("verify", "mine.zip", code=1).output


def test_a_start_that_is_given_is_left_out_of_the_error():
    class WrongAtFirst(Clamped):
        def fit(self, task):
            return lambda p, points: (points[:, 0] > 0) * p["start"] * np.exp(-points[:, 0])

    assert errors(WrongAtFirst, decay(score_start=False))["mean"] < 1e-15
    assert errors(WrongAtFirst, decay())["mean"] > 0.1


def test_a_large_test_set_takes_little_more_memory_than_its_predictions(monkeypatch):
    monkeypatch.setattr(labeller, "MOST_BYTES_KEPT", 0)
    for module in ("pipbench.problems.data.labeller", "pipbench.harness.running.blocks"):
        monkeypatch.setattr(f"{module}.VALUES_IN_A_BLOCK", 2**16)
    plan = make_plan(Clamped, replace(decay(5000), test=600), budget="smoke")
    tracemalloc.start()
    try:
        record, arrays = measure(plan)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert record.error.max < 1e-15
    assert peak < 1.3 * (arrays["predictions"].nbytes + arrays["off_grid"].nbytes)
