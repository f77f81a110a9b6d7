from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from support import cli, cli_json

from pipbench.problems import get_problem

SCORE = ("--problem", "helmholtz", "--name", "Mine", "--out", "out")


def closed_form(task, points):
    a1, a2 = (np.reshape(task[f"test_alpha{i}"], (-1, 1)) * np.pi for i in (1, 2))
    return 1.001 * np.sin(a1 * task[points][:, 0]) * np.sin(a2 * task[points][:, 1])


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    path = tmp_path_factory.mktemp("task") / "task.npz"
    cli("export", "--problem", "helmholtz", "--k", 4, "-o", path)
    with np.load(path) as file:
        return dict(file)


def test_an_export_has_what_a_method_gets_and_no_test_labels(task):
    problem = get_problem("helmholtz")
    secret = problem.labels("test").grid
    assert np.array_equal(task["labels"], problem.labels("pool").grid[problem.pick(4, 0)])
    assert not any(np.allclose(a, secret) for a in task.values() if a.shape == secret.shape)
    gain = 1 - np.pi**2 * (task["test_alpha1"] ** 2 + task["test_alpha2"] ** 2)
    assert np.allclose(task["source_test"], gain[:, None] * secret)
    assert np.allclose(task["condition4_test"] * 1.001, closed_form(task, "condition4_points"))


def test_a_matlab_export_without_labels():
    cli("export", "-p", "poisson", "--k", 0, "-o", "task.mat")
    task = loadmat("task.mat")
    assert np.array_equal(task["test_omega2"][:, 0], get_problem("poisson").instances("test")[:, 1])
    assert (task["grid"].shape, task["labels"].size) == ((201, 1), 0)


@pytest.mark.parametrize("name", ["p.npy", "p.npz", "p.mat"])
@pytest.mark.parametrize(("shape", "dtype"), [((68, 4096), "f8"), ((68, 64, 64), "f4")])
def test_every_form_of_predictions_scores_alike(task, name, shape, dtype):
    values = np.asfortranarray(closed_form(task, "grid").reshape(shape), dtype)
    both = {"predictions": values, "off_grid": closed_form(task, "midpoints")}
    {
        "npy": lambda: np.save(name, values),
        "npz": lambda: np.savez(name, **both),
        "mat": lambda: savemat(name, both),
    }[name[2:]]()
    record = cli_json("score", name, *SCORE)
    assert record["error"]["mean"] == pytest.approx(1e-3, rel=1e-3)
    assert record["error"]["off_grid"] == (None if name == "p.npy" else pytest.approx(1e-3))
    assert (record["seconds"]["latency"], record["open_budget"]) == (None, True)


def test_scored_predictions_can_be_submitted_with_their_own_times(task, stored):
    values = closed_form(task, "grid")
    values[5, 7] = np.nan
    np.save("p.npy", values)
    times = ("--fit-seconds", 30, "--latency-seconds", 0.01, "--hardware", "RTX 4090")
    record = cli_json("score", "p.npy", *SCORE[:4], "--k", 4, *times)
    assert (record["failed_instances"], record["k"], record["open_budget"]) == (1, 4, False)
    cli("submit", "--method", "mine", "-o", "mine.zip")
    assert "self-reported" in cli("verify", "mine.zip").stdout


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("p.npy", lambda n: np.save(n, np.ones((4096, 68))), "expected (68, 4096) or (68, 64, 64)"),
        (
            "p.mat",
            lambda n: savemat(n, {"predictions": np.ones((67, 4096))}),
            "expected (68, 4096)",
        ),
        ("p.npy", lambda n: np.save(n, np.ones((68, 4096), complex)), "real numbers"),
        ("p.npz", lambda n: np.savez(n, u=np.ones(3)), "no array named 'predictions'"),
        ("p.mat", lambda n: Path(n).write_bytes(b"junk"), "damaged"),
        ("p.csv", lambda n: Path(n).write_text("1,2"), ".npy, .npz or .mat"),
    ],
)
def test_bad_predictions_name_the_cause(name, write, message):
    write(name)
    assert message in cli("score", name, *SCORE, code=2).stderr
