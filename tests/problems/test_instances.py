import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FRONTIER, PAPERS, wait_for

from pipbench.harness import fit
from pipbench.problems import InputError, Parameter, Stored, get_problem
from pipbench.problems.references import workers
from pipbench.problems.statement.parameters import ParameterSpace

SIZES = {
    "poisson": (201, 32, 68, "1-bf68eea6"),
    "helmholtz": (64 * 64, 32, 68, "1-db7ced52"),
    "burgers-sine": (129 * 51, 16, 34, "1-ab0fc7dc"),
    "burgers-family": (51 * 26, 240, 240, "1-bf9b3682"),
    "ode1": (201, 32, 100, "1-a21fc639"),
    "ode2": (201, 32, 100, "1-af4e0b28"),
    "reaction-diffusion": (61 * 61, 32, 32, "1-ef934823"),
    "allen-cahn": (257 * 21, 1024, 64, "1-3ea66688"),
    "schroedinger": (129 * 41, 1024, 64, "1-2cdc5635"),
    "darcy": (65 * 65, 1024, 64, "1-cec62072"),
    "cavity": (65 * 65, 1024, 64, "1-422dd4d3"),
    "plate": (2815, 1024, 64, "1-1045447c"),
    "vorticity": (49 * 49 * 6, 1024, 64, "1-48e325af"),
}


@pytest.mark.parametrize("name", PAPERS + FRONTIER)
def test_instances_are_fixed_and_the_splits_are_disjoint(name):
    problem = get_problem(name)
    pool, test, validation = map(problem.instances, ("pool", "test", "validation"))
    assert (len(problem.grid), len(pool), len(test), problem.edition) == SIZES[name]
    beyond, space = problem.instances("out-of-range"), problem.equation.space
    assert len(beyond) == min(len(test), 64)
    assert ((beyond < space.low) | (beyond > space.high)).any(axis=1).all()
    every = np.concatenate([pool, test, validation, beyond])
    assert len(np.unique(every, axis=0)) == len(every)


@given(st.integers(1, 60), st.integers(0, 2**32 - 1))
def test_draws_fill_every_stratum(count, seed):
    space = ParameterSpace([Parameter("a", 0, 2), Parameter("n", 0, 4, size=2, integer=True)])
    draws = space.sample(count, seed)
    assert sorted(np.ceil(draws[:, 0] / 2 * count)) == list(range(1, count + 1))
    assert set(draws[:, 1:].ravel()) <= {0, 1, 2, 3, 4}
    assert np.array_equal(space.pack([space.unpack(row) for row in draws]), draws)


@given(st.integers(1, 70), st.integers(0, 2**32 - 1))
def test_labelled_instances_are_nested_as_k_grows(k, seed):
    problem = get_problem("poisson")
    assert set(problem.pick(k, seed)) < set(problem.pick(k + 1, seed))


def test_the_seed_picks_other_instances():
    assert get_problem("poisson").pick(4, 0) != get_problem("poisson").pick(4, 1)


@pytest.mark.parametrize(
    ("parameters", "points", "message"),
    [
        ({"alpha1": 1}, None, "Missing parameter 'alpha2'"),
        ({"alpha1": 1, "alpha2": 1, "alpha3": 1}, None, "Unknown parameter 'alpha3'"),
        ({"alpha1": np.nan, "alpha2": 1}, None, "'alpha1' must be finite"),
        ({"alpha1": 1, "alpha2": [1, 2]}, None, "'alpha2' must be a number"),
        ({"alpha1": "1", "alpha2": 1}, None, "'alpha1' must be a number"),
        ({"alpha1": 1, "alpha2": 1}, [[0, 1.5]], "y = 1.5, outside"),
        ({"alpha1": 1, "alpha2": 1}, [[0, np.nan]], "y = nan"),
        ({"alpha1": 1, "alpha2": 1}, [0, 1, 0], r"shape \(n, 2\)"),
    ],
)
def test_bad_parameters_and_points_are_named(parameters, points, message):
    with pytest.raises(InputError, match=message):
        get_problem("helmholtz").reference(parameters, points)


def test_a_linear_part_cannot_read_a_parameter_that_it_does_not_declare():
    with pytest.raises(InputError, match="operator_parameters 'gamma'"):
        replace(get_problem("burgers-sine").equation, operator_parameters=())


def test_a_condition_gives_nothing_away_inside_the_domain():
    equation = get_problem("poisson").equation
    targets = equation.target_at(
        equation.faces[0], np.array([[-10.0], [3.0]]), np.array([0.3, 1.1])
    )
    assert targets[0] == targets[1]


def test_stored_arrays_serve_as_a_reference():
    poisson = get_problem("poisson")
    vectors, values = poisson.instances("test"), poisson.labels("test").grid
    stored = Stored(poisson.equation.space.columns(vectors), values)
    problem = replace(poisson, name="table", solution=stored, pool=8, test=20, out_of_range=())
    assert np.array_equal(problem.labels("test").grid, values[8:28])
    assert np.array_equal(problem.instances("validation"), vectors[28:])
    with pytest.raises(InputError, match="only for stored instances"):
        problem.reference({"omega1": 0.5, "omega2": 0.5})
    with pytest.raises(InputError, match=r"must have shape \(201,\)"):
        replace(problem, solution=Stored(stored.parameters, values.T))


class TestCache:
    @pytest.fixture
    def counted(self, monkeypatch, tmp_path):
        monkeypatch.setenv("PIPBENCH_HOME", str(tmp_path / "own"))
        state = {"calls": [], "gain": 1.0, "path": tmp_path / "own/references/slow"}

        def solution(at, p):
            state["calls"].append(p.omega1)
            return state["gain"] * p.omega1 * at.x

        problem = replace(get_problem("poisson"), name="slow", solution=solution, slow=True, test=5)
        first = problem.labels("test").grid
        state["calls"].clear()
        return problem, state, first

    def test_a_hit_computes_only_its_spot_check(self, counted):
        problem, state, first = counted
        assert np.array_equal(problem.labels("test").grid, first)
        assert len(state["calls"]) == 1

    @pytest.mark.parametrize(
        "damage", [lambda b: b[:500], lambda b: b[:900] + b"\1" * 8 + b[908:], lambda b: b""]
    )
    def test_damage_is_repaired(self, counted, damage):
        problem, state, first = counted
        file = next(state["path"].glob("*/*.npz"))
        file.write_bytes(damage(file.read_bytes()))
        assert np.array_equal(problem.labels("test").grid, first)
        assert len(state["calls"]) == 2  # The spot check, and that one.

    def test_a_changed_reference_or_version_is_computed_again(self, counted):
        problem, state, first = counted
        state["gain"] = 2.0
        assert np.array_equal(problem.labels("test").grid, 2 * first)
        replace(problem, version=2).labels("test")
        assert len(state["calls"]) == 10

    def test_a_stopped_job_keeps_what_it_had_done(self, counted):
        problem, state, first = counted
        shutil.rmtree(state["path"])

        def stopping(at, p):
            if len(state["calls"]) == 3:
                raise KeyboardInterrupt
            return problem.solution(at, p)

        with pytest.raises(KeyboardInterrupt):
            replace(problem, solution=stopping).labels("test")
        state["calls"].clear()
        assert np.array_equal(problem.labels("test").grid, first)
        assert len(state["calls"]) == 3  # The spot check, and the two that were left.

    def test_only_the_labels_that_a_run_uses_are_computed(self, counted):
        problem, state, _ = counted
        for k in (3, 4):
            fit("interpolation", problem, k)
        from_pool = [value for value in state["calls"] if value in problem.instances("pool")[:, 0]]
        assert sorted(from_pool) == sorted(problem.instances("pool", problem.pick(4, 0))[:, 0])


def test_references_are_computed_on_the_cpu_whatever_the_default_device(monkeypatch):
    def solution(at, p):
        assert jax.config.jax_default_device == jax.devices("cpu")[0]
        return 1 + at.x

    assert jax.config.jax_default_device is None
    replace(get_problem("poisson"), name="own", solution=solution, slow=True, test=3).labels("test")


def test_helper_processes_give_the_very_same_references(monkeypatch):
    problem, here = get_problem("ode1"), []
    vector = problem.instances("test")[3]
    monkeypatch.setattr(workers, "usable_cores", lambda: [0, 1])
    with workers.processes(lambda *_: here, "ode1", 100) as (solve, count):
        wait_for(lambda: solve(vector, True) is not here)
        rows = [row for row in (solve(vector, True), solve(vector, True)) if row is not here]
    assert count == 2
    assert np.array_equal(rows, [problem.label(vector, True)])
