"""Each method through the Python interface. `nox -s accuracy` covers every pair."""

import numpy as np
import pytest
from support import EXAMPLE_METHOD, EXAMPLE_PROBLEM, FRONTIER, instances, mean_error, relative

from pipbench.harness import fit, load, run
from pipbench.methods import Task
from pipbench.methods.automatic.estimates import first_layout
from pipbench.methods.contract.settings import BUDGETS
from pipbench.methods.pi_pinn.hydra_pi2 import label_columns
from pipbench.methods.registry import METHODS, get_method
from pipbench.problems import InputError, SolveError, get_problem
from pipbench.problems.registry import PROBLEMS


def lambdas_of(fitted):
    return fitted.solver.kernel.frozen.lambdas


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "settings", "allowed"),
    [
        ("mlp", {"steps": 600, "batch": 128}, 2e-2),
        ("mlp-pi2", {"steps": 50, "batch": 128, "ridges": 1e-20, "pde_weights": 1}, 1e-8),
        ("hydra-pi2", {"steps": 20, "widths": (64, 16), "ridges": 1e-20}, 1e-8),
        ("pil", {"steps": 3, "widths": (64, 16)}, 1e-8),
        ("cheb-otl", {"steps": 20, "widths": (64, 16)}, 1e-7),
        ("gd-head", {"steps": 300, "widths": (64, 16)}, 1e-2),
        ("pinn", {"steps": 200, "rounds": 1, "iterations": 200, "batch": 64}, 1e-3),
        ("random-features", {"widths": 64}, 1e-9),
        ("interpolation", {}, 1e-2),
        ("classical", {}, 1e-9),
        ("pil-newton", {"widths": 64, "samples": 48}, 1e-9),
        (EXAMPLE_METHOD, {}, 1e-8),
    ],
)
def test_a_users_problem_gets_every_method_and_each_can_be_saved(method, settings, allowed):
    problem = get_problem(EXAMPLE_PROBLEM)
    solver = fit(method, problem, settings=settings)
    assert mean_error(solver, problem, 2) < allowed
    assert mean_error(solver, problem, 2, problem.midpoints) < allowed
    if method in METHODS.built_in:
        solver.save("solver.zip")
        one = instances(problem, 1)[0]
        assert np.array_equal(load("solver.zip", problem=problem)(one), solver(one))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("mlp", "schroedinger"),
        ("mlp-pi2", "darcy"),
        ("gd-head", "plate"),
        ("interpolation", "vorticity"),
        ("random-features", "plate"),
        ("pinn", "cavity"),
    ],
)
def test_methods_meet_frontier_problems_with_no_table(method, name):
    problem = get_problem(name)
    values = fit(method, problem, k=2, budget="smoke")(instances(problem, 1)[0])
    assert values.shape == (len(problem.grid), *problem.equation.value_shape)
    assert np.isfinite(values).all()


def test_the_first_frequencies_are_not_read_off_the_walls_alone():
    equation = get_problem("helmholtz").equation
    x, y = equation.domain.grid.T
    label = np.where(np.abs(y) == 1, 100 * x, np.sin(20 * x))
    few, many = (first_layout(equation, np.tile(label[:, None], (k, 1, 1))) for k in (2, 300))
    assert many.reach[0] == few.reach[0] > 15


def test_only_classical_has_settings_for_a_frontier_problem():
    tables = {name: get_method(name).tuned for name in METHODS.built_in}
    assert [name for name in tables if tables[name].keys() & set(FRONTIER)] == ["classical"]


def test_many_labels_give_a_shared_body_the_same_loss_through_their_components():
    random, problem = np.random.RandomState(0), get_problem("poisson")
    labels = random.randn(300, 40) @ random.randn(40, 201)
    task = Task(equation=problem.equation, vectors=None, labels=labels, settings=None, seed=0)
    columns, whole = label_columns(task), labels.T / labels.std()
    span = np.linalg.qr(random.randn(201, 30))[0]
    losses = [np.mean((each - span @ (span.T @ each)) ** 2) for each in (columns, whole)]
    assert columns.shape == (201, 64)
    assert losses[0] == pytest.approx(losses[1])


def test_the_example_method_handles_two_axes():
    problem = get_problem("reaction-diffusion")
    assert mean_error(fit(EXAMPLE_METHOD, problem), problem, 1) < 1e-4


@pytest.mark.slow
def test_training_through_the_solve_lowers_the_error_and_moves_both_lambdas():
    problem, small = get_problem("burgers-sine"), {"widths": (16, 16, 16), "points": (33, 9)}
    before, after = (fit("pil", problem, settings=small | {"steps": n}) for n in (0, 100))
    assert mean_error(after, problem) < mean_error(before, problem) / 2
    assert not np.isclose(lambdas_of(after), lambdas_of(before), rtol=1e-3, atol=0).any()


def test_the_lambda_search_passes_over_bad_values():
    settings = {"steps": 0, "ridges": (1e3, 1e-22, 1.0), "pde_weights": (1e-9, 1.0)}
    assert lambdas_of(fit("hydra-pi2", "poisson", k=4, settings=settings)) == (1.0, 1e-22)


def test_single_batch_and_other_points_agree_on_helmholtz():
    problem, solver = get_problem("helmholtz"), fit("pil", "helmholtz", settings={"steps": 0})
    hard = {"alpha1": 1.2, "alpha2": 6.0}
    points = np.random.RandomState(0).uniform(-1, 1, (5000, 2))
    assert solver(hard).dtype == np.float64
    assert relative(solver(hard), problem.reference(hard)) < 1e-6
    assert relative(solver(hard, points), problem.reference(hard, points)) < 1e-6
    assert relative(solver.batch([hard] * 301)[-1], solver(hard)) < 1e-9
    assert solver.batch([]).shape == (0, 4096)
    assert solver(hard, np.empty((0, 2))).shape == (0,)


@pytest.mark.slow
def test_the_same_seed_repeats_and_another_does_not():
    first, again, other = (
        run("pil", "poisson", seed=seed, budget="smoke", out="out")["error"] for seed in (0, 0, 1)
    )
    assert first == again
    assert first["per_instance"] != other["per_instance"]


def test_an_iteration_that_does_not_settle_fails_its_instance():
    solver = fit("pil", "ode2", k=2, settings={"steps": 0})
    good = instances(get_problem("ode2"), 1)[0]
    collapsing = {"gamma": 0.5, "u0": 0.5, "v0": -1, "epsilon": 0.5}
    with pytest.raises(SolveError, match="did not settle"):
        solver(collapsing)
    assert np.isnan(solver.batch([good, collapsing])).all(axis=1).tolist() == [False, True]


def test_divergence_is_a_failed_run():
    record = run("mlp", "poisson", budget="smoke", settings={"learning_rate": 1e3}, out="out")
    assert (record["status"], record["error"]["mean"]) == ("failed", None)
    assert "diverged" in record["reason"]


def test_interpolation_is_accurate_along_one_parameter_and_works_from_one_label():
    problem = get_problem("burgers-sine")
    assert mean_error(fit("interpolation", problem), problem, 34) < 3e-4
    assert mean_error(fit("interpolation", problem, k=1), problem) < 0.3


def test_fit_refuses_a_pair_that_does_not_apply():
    with pytest.raises(InputError, match="not of the form epsilon N"):
        fit("cheb-otl", "burgers-sine")


@pytest.mark.parametrize("name", METHODS.built_in)
def test_tuned_defaults_are_valid_and_name_real_problems(name):
    method = get_method(name)
    assert {key.removesuffix("-smoke") for key in method.tuned} <= {*PROBLEMS.built_in, "smoke"}
    for problem in PROBLEMS.built_in:
        for budget in BUDGETS:
            settings = method.Settings(**method.defaults(problem, budget))
            assert method.memory(get_problem(problem).equation, settings, 4) < 4e9
