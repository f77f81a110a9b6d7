from pathlib import Path

import hdf5storage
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


def column_order(values):
    return values.reshape(68, 64, 64).transpose(0, 2, 1).reshape(68, -1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (column_order, "grid axes are swapped"),
        (lambda values: column_order(values).reshape(68, 64, 64), "grid axes are swapped"),
        (lambda values: np.roll(values, 1, axis=0), "row 0 fits instance 67"),
        (lambda values: values[[1, 0, *range(2, 68)]], "row 0 fits instance 1"),
        (lambda values: column_order(values)[::-1], "fastest, and its rows are not in the order"),
        (lambda values: values.T.reshape(68, -1), "reshape in place of a transpose"),
    ],
)
def test_predictions_in_another_order_are_refused_with_the_cause(task, mistake, message):
    np.save("p.npy", mistake(closed_form(task, "grid")))
    assert message in cli("score", "p.npy", *SCORE, code=2).stderr
    assert not list(Path().glob("out/*"))


def test_the_order_is_checked_off_the_grid_on_unequal_axes_and_beside_failures():
    labels = get_problem("burgers-sine").labels("test")
    swapped = labels.midpoints.reshape(34, 128, 50).transpose(0, 2, 1).reshape(34, -1)
    swapped[:20] = np.nan
    np.savez("p.npz", predictions=labels.grid, off_grid=swapped)
    refusal = cli("score", "p.npz", "-p", "burgers-sine", *SCORE[2:], code=2).stderr
    assert "off_grid in p.npz is refused: its grid axes are swapped" in refusal


@pytest.mark.parametrize("name", ["helmholtz", "burgers-sine"])
def test_poor_predictions_in_the_right_order_are_scored(name):
    reference = get_problem(name).labels("test").grid
    noise = np.random.RandomState(0).randn(*reference.shape)
    for values in (0 * noise, noise, -reference, 0 * noise + reference.mean(axis=0), 1e200 * noise):
        np.save("p.npy", values)
        assert cli_json("score", "p.npy", "-p", name, *SCORE[2:])["error"]["mean"] > 0.01


def test_matlab_doubles_stored_as_integers_are_read():
    savemat("p.mat", {"predictions": np.zeros((68, 4096), np.uint8)})
    content = bytearray(Path("p.mat").read_bytes())
    assert content[144] == 9  # The array's class, uint8. MATLAB writes double over such data.
    content[144] = 6
    Path("p.mat").write_bytes(content)
    assert cli_json("score", "p.mat", *SCORE)["error"]["mean"] == 1


@pytest.mark.parametrize("shape", [(68, 4096), (68, 64, 64)])
def test_a_version_7_3_file_is_read(task, shape):
    values = closed_form(task, "grid").reshape(shape)
    hdf5storage.savemat(
        "p.mat", {"predictions": values, "off_grid": closed_form(task, "midpoints")}
    )
    error = cli_json("score", "p.mat", *SCORE)["error"]
    assert [error["mean"], error["off_grid"]] == pytest.approx([1e-3, 1e-3])
    for save in (hdf5storage.savemat, savemat):
        save("complex.mat", {"predictions": values * 1j})
        assert "real array" in cli("score", "complex.mat", *SCORE, code=2).stderr
