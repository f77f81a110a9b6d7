"""With no settings, solvers are right on a user's equation, or say that they are not."""

import runpy

import jax.numpy as jnp
import numpy as np
import pytest
from stated import KINDS, posed
from support import ROOT, instances, mean_error, relative

from pipbench.harness import fit
from pipbench.methods.classical.adaptive import AdaptiveSolver
from pipbench.methods.classical.radau import tableau
from pipbench.problems import Axis, Derivative, Value, get_problem

every_kind = pytest.mark.parametrize("problem", KINDS.values(), ids=KINDS)


def from_gallery(file, name):
    return runpy.run_path(str(ROOT / f"examples/gallery/{file}.py"))[name]


def right_or_failed(method, problem, allowed, **settings):
    """Gives the failures."""
    chosen = instances(problem, 3)
    solved = fit(method, problem, settings=settings).solve(chosen)
    for row, instance in enumerate(chosen):
        if row not in solved.failures:
            assert relative(solved.values[row], problem.reference(instance)) < allowed
    return list(solved.failures.values())


def thin_source(width):
    """A source that falls between the nodes of any modest grid."""
    return posed(
        lambda at, p: (
            p.a * width * np.log(np.cosh(np.clip((at.x - 0.43) / width, -30, 30)))
            + p.a * np.maximum(np.abs(at.x - 0.43) - 30 * width, 0)
        ),
        linear=lambda u, at, p: u.xx,
        source=lambda at, p: p.a / width * (1 - jnp.tanh((at.x - 0.43) / width) ** 2),
        conditions=[
            Value("x", "low", lambda at, p: p.a * (0.43 - width * np.log(2))),
            Derivative("x", "high", lambda at, p: p.a),
        ],
    )


@pytest.mark.parametrize("stages", [2, 6, 12])
def test_radau_differentiates_polynomials_and_integrates_to_twice_their_degree(stages):
    table = tableau(stages)
    assert table.slope @ table.nodes**stages == pytest.approx(stages * table.nodes ** (stages - 1))
    weights, degree = np.linalg.inv(table.slope)[-1], 2 * stages - 2
    assert weights @ table.nodes**degree == pytest.approx(1 / (degree + 1))


@every_kind
def test_classical_solves_every_kind_on_and_off_the_grid(problem):
    solver = fit("classical", problem)
    assert mean_error(solver, problem, 2) < 1e-6
    assert mean_error(solver, problem, 2, problem.midpoints) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name"), [("odes", "PENDULUM"), ("pdes", "HEATED_ROD"), ("pdes", "COOLING_SHEET")]
)
def test_the_method_of_lines(file, name):
    assert not right_or_failed("classical", from_gallery(file, name), 1e-6)


@pytest.mark.slow
def test_the_adaptive_solvers_error_follows_its_tolerance():
    problem = from_gallery("odes", "VAN_DER_POL")
    errors = []
    for largest in (1e-1, 1e-6):
        (solver := AdaptiveSolver(problem.equation, largest)).setup()
        values = solver.solve(np.array([[10.0]]), None).values[0]
        errors.append(relative(values, problem.reference({"mu": 10})))
        assert errors[-1] < largest
    assert errors[1] < errors[0] / 100


@pytest.mark.slow
def test_a_layer_between_the_nodes_is_resolved_or_failed():
    problem = thin_source(2e-4)
    assert not right_or_failed("classical", problem, 1e-6)
    causes = right_or_failed("classical", problem, 0.1, resolution=40)
    assert "raise `resolution`" in causes[0]
    assert right_or_failed("cheb-otl", problem, 1e-3, steps=0, widths=64)
    assert right_or_failed("pil-newton", problem, 1e-3, widths=64, samples=0)


@pytest.mark.slow
def test_a_small_residual_is_not_taken_for_a_small_error():
    growth = from_gallery("odes", "GROWTH")
    assert right_or_failed("pil-newton", growth, 1e-3, widths=64, samples=0)
    assert not right_or_failed("pil-newton", growth, 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("steps", [6, 9])
def test_a_long_time_step_is_failed(steps):
    problem, cases = (
        get_problem("burgers-sine"),
        [{"gamma": g} for g in np.geomspace(0.005, 0.05, 12)],
    )
    solved = fit(
        "classical", problem, settings={"scheme": "general", "resolution": (256, steps)}
    ).solve(cases)
    assert any("the time step is too long" in cause for cause in solved.failures.values())
    assert 11 not in solved.failures
    for row in set(range(12)) - set(solved.failures):
        assert relative(solved.values[row], problem.reference(cases[row])) < 0.1


@pytest.mark.slow
def test_a_solution_that_blows_up_is_failed():
    problem = posed(
        lambda at, p: 1 / (1 / p.a - at.t),
        axes=[Axis("t", 0, 0.7, 15)],
        linear=lambda u, at, p: u.t,
        nonlinear=lambda u, at, p: -(u.value**2),
        conditions=[Value("t", "low", lambda at, p: p.a)],
    )
    solved = fit("classical", problem).solve([{"a": 1.1}, {"a": 1.9}])
    assert list(solved.failures) == [1]
    assert relative(solved.values[0], problem.reference({"a": 1.1})) < 1e-6


@pytest.mark.parametrize(
    ("method", "settings"), [("classical", {}), ("pil-newton", {"widths": 32, "samples": 0})]
)
def test_a_solution_that_is_not_unique_is_failed_with_the_cause(method, settings):
    problem = posed(
        lambda at, p: at.x, linear=lambda u, at, p: u.xx, conditions=[Derivative("x", "both", 1)]
    )
    assert "not unique" in fit(method, problem, settings=settings).solve([{"a": 1}]).failures[0]


@pytest.mark.slow
@every_kind
def test_the_automatic_head_solves_every_kind_on_and_off_the_grid(problem):
    solver = fit("random-features", problem)
    assert mean_error(solver, problem) < 1e-5
    assert mean_error(solver, problem, 2, problem.midpoints) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PENDULUM", "BEAM"])
def test_the_automatic_head_marches_and_scales(name):
    problem = from_gallery("odes", name)
    assert mean_error(fit("pil", problem), problem) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["system", "region"])
@pytest.mark.parametrize(
    ("method", "settings", "allowed"),
    [
        ("pil", {"steps": 3, "widths": 96, "spread": 0.7}, 1e-3),
        ("hydra-pi2", {"steps": 50}, 1e-4),
        ("pil-newton", {}, 1e-4),
        ("mlp-pi2", {"steps": 200}, 0.1),
        ("mlp", {"steps": 500}, 0.2),
        ("interpolation", {}, 0.1),
        ("gd-head", {"steps": 50}, 0.3),
        ("pinn", {"steps": 300}, 0.1),
    ],
)
def test_every_method_takes_systems_and_regions(method, settings, allowed, kind):
    assert mean_error(fit(method, KINDS[kind], settings=settings), KINDS[kind], 1) < allowed
