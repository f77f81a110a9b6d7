"""What an operator's author is given: input functions, held-back labels and interpolation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stated import MIXED, RING, SPIRAL, posed
from support import instances, relative

from pipbench.methods import Task
from pipbench.problems import InputError, Value, get_problem
from pipbench.problems.statement.numpy_view import NumpyView


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("poisson", ["source", "x_low", "x_high"]),
        ("burgers-sine", []),
        ("ode1", ["source", "initial", "initial_t"]),
        ("reaction-diffusion", ["source", "initial"]),
        ("darcy", ["log_a"]),
        ("cavity", ["y_high_u", "y_low_u"]),
        ("plate", ["source", "hole"]),
        ("vorticity", ["initial"]),
    ],
)
def test_the_inputs_are_what_varies_between_instances_and_each_only_once(name, expected):
    assert list(get_problem(name).equation.for_methods().input_functions) == expected


def test_sources_and_targets_match_their_closed_forms_and_give_away_no_solution():
    problem = get_problem("helmholtz")
    vectors, (x, y) = problem.instances("pool")[:3], problem.grid.T
    a, b = np.pi * vectors.T[..., None]
    equation = problem.equation.for_methods()  # Its inputs are first asked for under a trace.
    with jax.enable_x64(True):
        traced = jax.device_get(jax.jit(equation.inputs_at)(vectors))
    view = NumpyView(equation)
    for found in (traced, view.inputs(vectors), view.inputs(instances(problem, 3, "pool"))):
        assert relative(found["source"], (1 - a**2 - b**2) * np.sin(a * x) * np.sin(b * y)) < 1e-13
        assert relative(found["x_high"], np.sin(a) * np.sin(b * y)) < 1e-13


def test_a_named_boundarys_target_is_carried_inward_from_its_nearest_point():
    found = NumpyView(RING.equation.for_methods()).inputs([{"a": 2.0}])["rim"][0]
    x, y = (RING.grid / np.linalg.norm(RING.grid, axis=1, keepdims=True)).T
    assert relative(found, 2 * (x**2 - y**2) + y) < 0.05


def test_a_coefficient_that_varies_in_space_is_an_input_and_a_pole_reads_as_zero():
    problem = posed(
        lambda at, p: at.x,
        operator_parameters=["a"],
        linear=lambda u, at, p: p.a * u.xx + p.a * u.x / at.x,
        conditions=[Value("x", "both", lambda at, p: at.x)],
    )
    found = NumpyView(problem.equation).inputs([{"a": 2.0}], [0, 0.5])
    assert {name: rows.tolist() for name, rows in found.items()} == {"coefficient_x": [[0, 4]]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.ones(20), r"shape \(m, 20\)"),
        (np.ones((2, 20), complex), "real numbers"),
        (np.full((2, 20), np.nan), "'amplitude' must be finite"),
        (np.full((2, 20), 0.5), "'wavenumber' takes whole numbers"),
    ],
)
def test_an_array_of_instances_is_checked_as_dicts_are(rows, cause):
    space = get_problem("burgers-family").equation.space
    assert space.pack(jnp.ones((2, 20))).tolist() == [[1.0] * 20] * 2
    with pytest.raises(InputError, match=cause):
        space.pack(rows)


@pytest.mark.parametrize("problem", [SPIRAL, RING, MIXED], ids=lambda problem: problem.name)
def test_answers_are_interpolated_and_a_failed_one_spoils_no_other(problem):
    view, labels = NumpyView(problem.equation), problem.labels("validation")
    labels.grid[1] = np.nan
    found = view.interpolate(labels.grid, problem.midpoints)
    assert np.isnan(found[1]).all()
    assert relative(found[2:], labels.midpoints[2:]) < 1e-7
    assert np.array_equal(view.interpolate(labels.grid, None), labels.grid, equal_nan=True)
    with pytest.raises(InputError, match="Each answer on the grid has shape"):
        view.interpolate(labels.grid[0], None)


@given(st.integers(1, 12), st.integers(0, 15), st.integers(0, 2**32 - 1))
def test_holding_back_splits_the_labels_and_always_leaves_one(k, count, seed):
    vectors = np.arange(k, dtype=float)[:, None]
    task = Task(equation=MIXED.equation, vectors=vectors, labels=-vectors, settings=None, seed=seed)
    kept, held = task.hold_back(count)
    assert len(held.labels) == min(count, k - 1)
    assert sorted([*kept.vectors[:, 0], *held.vectors[:, 0]]) == list(range(k))
    assert all(np.array_equal(part.labels, -part.vectors) for part in (kept, held))
    assert kept.curve is task.curve


def test_inputs_follow_the_part_of_the_task_that_is_asked():
    vectors, labels = SPIRAL.instances("pool"), SPIRAL.labels("pool").grid
    task = Task(equation=SPIRAL.equation, vectors=vectors, labels=labels, settings=None, seed=0)
    assert len(task.inputs["phase"]) == 4
    assert task.hold_back(0)[1].inputs["phase"].shape == (0, 41)
    held = task.hold_back(1)[1]
    assert held.inputs["phase"] == pytest.approx(held.vectors * SPIRAL.grid.T)
    with pytest.raises(InputError, match="must be a whole number"):
        task.hold_back(0.2)
