"""Runs, exports, scores, saved solvers and pages, beyond one unknown on a box."""

from pathlib import Path

import numpy as np
import pytest
from stated import KINDS, MIXED, RING, SPIRAL
from support import EXAMPLE_METHOD, ROOT, cli, cli_json

from pipbench.harness import fit, load, run
from pipbench.methods import Method

STATED = f"{ROOT}/tests/stated.py"


@pytest.mark.parametrize("kind", KINDS)
def test_a_method_for_scalars_on_boxes_is_not_applicable(kind):
    record = run(EXAMPLE_METHOD, KINDS[kind], budget="smoke", out="out")
    assert record["status"] == "not-applicable"


def test_a_systems_error_is_over_its_scored_unknowns_together():
    class OneWrong(Method):
        handles = ("systems",)

        def fit(self, task):
            assert task.inputs["phase"].shape == task.labels.shape[:2]
            return lambda p, points: SPIRAL.reference(p, points) * [1, 1.1]

    error = run(OneWrong, SPIRAL, budget="smoke", out="out")["error"]
    squares = np.square(SPIRAL.labels("test").grid).sum(axis=1)
    assert error["per_instance"] == pytest.approx(0.1 * np.sqrt(squares[:, 1] / squares.sum(1)))
    assert error["per_unknown"] == pytest.approx([0, 0.1])


def test_an_exported_robin_condition_is_met_by_the_labels():
    cli("export", "-p", f"{STATED}:MIXED", "-o", "task.npz")
    task = np.load("task.npz")
    value, slope = task["labels"][:, :1], 1.0
    left = task["condition1_value_train"] * value + task["condition1_x_train"] * slope
    assert left == pytest.approx(task["condition1_train"])
    assert len(value) == MIXED.pool


@pytest.mark.parametrize(("name", "problem"), [("SPIRAL", SPIRAL), ("RING", RING)])
def test_from_an_export_to_a_verified_submission_and_the_page(stored, name, problem):
    spec = f"{STATED}:{name}"
    cli("export", "-p", spec, "-o", "task.mat")
    np.save("p.npy", 1.01 * problem.labels("test").grid)
    record = cli_json("score", "p.npy", "-p", spec, "--name", "mine")
    assert record["error"]["mean"] == pytest.approx(0.01)
    cli("submit", "--method", "mine", "-o", "mine.zip")
    cli("verify", "mine.zip", "--problem", spec)
    cli("leaderboard", "-o", "site", "--no-published")
    assert problem.name in Path("site/index.html").read_text()


def test_swapped_unknowns_are_refused():
    np.save("p.npy", SPIRAL.labels("test").grid[..., ::-1])
    result = cli("score", "p.npy", "-p", f"{STATED}:SPIRAL", "--name", "m", "--out", "o", code=2)
    assert "unknowns" in result.output


@pytest.mark.slow
def test_a_saved_automatic_head_gives_the_same_answers():
    solver = fit("random-features", SPIRAL)
    solver.save("solver.zip")
    assert np.array_equal(load("solver.zip", problem=SPIRAL)({"a": 1.3}), solver({"a": 1.3}))
