"""The tailored schemes, on other equations of their kinds than the built-in ones."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from support import instances, mean_error, relative

from pipbench.harness import fit
from pipbench.methods.classical.tailored import scheme_for
from pipbench.problems import (
    Axis,
    Condition,
    Disc,
    Equation,
    Parameter,
    Periodic,
    Problem,
    Region,
    Value,
    get_problem,
)


def soliton():
    def wave(at, p):
        speed = np.pi / 8
        phase = speed * at.x + (p.a**2 - speed**2) * at.t / 2
        return p.a / jnp.cosh(p.a * (at.x - speed * at.t)) * jnp.exp(1j * phase)

    equation = replace(
        get_problem("schroedinger").equation,
        axes=[Axis("x", -16, 16, 65), Axis("t", 0, 1, 6)],
        parameters=[Parameter("a", 1, 1.2)],
        conditions=[
            Value("t", "low", lambda at, p: wave(at, p).real, of="u"),
            Value("t", "low", lambda at, p: wave(at, p).imag, of="v"),
            Periodic("x"),
        ],
    )
    return equation, lambda at, p: (wave(at, p).real, wave(at, p).imag)


def layered_medium():
    def source(at, p):
        across = np.pi**2 * 1.25 * jnp.sin(np.pi * at.x) - p.k * np.pi * jnp.cos(np.pi * at.x)
        return jnp.exp(p.k * at.x) * across * jnp.sin(np.pi * at.y / 2)

    equation = Equation(
        axes=[Axis("x", 0, 1, 17), Axis("y", 0, 2, 13)],
        parameters=[Parameter("k", -3, 3)],
        operator_parameters=["k"],
        linear=lambda u, at, p: -jnp.exp(p.k * at.x) * (u.xx + u.yy + p.k * u.x),
        source=source,
        conditions=[Value("x", "both"), Value("y", "both")],
    )
    return equation, lambda at, p: np.sin(np.pi * at.x) * np.sin(np.pi * at.y / 2)


def washer():
    def exact(at, p):
        return p.h * np.log(np.hypot(at.x - 1, at.y) / 2) / (-2 + p.h * np.log(0.25))

    equation = Equation(
        axes=[Axis("x", -1, 3, 20), Axis("y", -2, 2, 20)],
        region=Region(Disc((1, 0), 2, "rim"), holes=[Disc((1, 0), 0.5, "bore")]),
        parameters=[Parameter("h", 1, 9)],
        operator_parameters=["h"],
        linear=lambda u, at, p: -3 * (u.xx + u.yy),
        conditions=[
            Value("rim"),
            Condition("bore", term=lambda u, at, p: u.n + p.h * u.value, target=lambda at, p: p.h),
        ],
    )
    return equation, exact


def decaying_vortices():
    def exact(at, p):
        return p.a * jnp.sin(at.x) * jnp.cos(2 * at.y) * jnp.exp(-5e-3 * at.t)

    equation = replace(
        get_problem("vorticity").equation,
        axes=[Axis("x", 0, 2 * np.pi, 9), Axis("y", 0, np.pi, 9), Axis("t", 0, 1, 3)],
        parameters=[Parameter("a", 0.1, 0.2)],
        source=(0.0, 0.0),
        conditions=[Value("t", "low", exact, of="w"), Periodic("x"), Periodic("y")],
        inputs={},
    )
    return equation, lambda at, p: (exact(at, p),)


def uniform_growth():
    def exact(at, p):
        return 0 * at.x + (1 + (p.start**-2 - 1) * np.exp(-2 * at.t)) ** -0.5

    equation = Equation(
        axes=[Axis("x", 0, 1, 9), Axis("t", 0, 2, 5)],
        parameters=[Parameter("start", 0.1, 2)],
        linear=lambda u, at, p: u.t - 0.01 * u.xx - u.value,
        nonlinear=lambda u, at, p: u.value**3,
        conditions=[Value("t", "low", lambda at, p: p.start), Periodic("x")],
    )
    return equation, exact


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "kind", "resolution"),
    [
        (soliton, "DispersionScheme", (255, 40)),
        (layered_medium, "DiffusionScheme", 20),
        (washer, "AnnulusScheme", 12),
        (decaying_vortices, "VorticityScheme", (9, 9, 8)),
        (uniform_growth, "ReactionScheme", (16, 200)),
    ],
)
def test_a_users_equation_of_the_kind_is_recognised_and_matches_its_closed_form(
    case, kind, resolution
):
    equation, exact = case()
    problem = Problem(name="own", equation=equation, solution=exact)
    assert scheme_for(equation).__name__ == kind
    solver = fit("classical", problem, settings={"resolution": resolution, "largest_error": 0})
    assert mean_error(solver, problem) < 1e-6
    assert mean_error(solver, problem, 1, problem.midpoints) < 1e-6


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("allen-cahn", {"nonlinear": lambda u, at, p: u.value**3 - u.value + 1e-4 * u.value**2}),
        ("allen-cahn", {"source": 1e-6}),
        ("darcy", {"linear": lambda u, at, p: -(1 + at.x) * (u.xx + u.yy) - u.x - 0.1 * u.y}),
        ("darcy", {"linear": lambda u, at, p: -(1 + at.x + at.y) * (u.xx + u.yy) - u.x}),
        ("plate", {"linear": lambda u, at, p: -u.xx - 1.001 * u.yy}),
        ("burgers-sine", {"nonlinear": lambda u, at, p: 1.001 * u.value * u.x}),
        ("cavity", {"source": (0.0, 1e-3, 0.0)}),
    ],
)
def test_an_equation_that_is_only_nearly_of_a_kind_is_left_to_the_general_solvers(name, change):
    assert scheme_for(replace(get_problem(name).equation, **change)) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "space", "steps", "order"),
    [
        ("allen-cahn", [1024], 20, 2),
        ("schroedinger", [127], 160, 4),
        ("vorticity", [47, 47], 60, 4),
    ],
)
def test_the_error_falls_at_least_at_the_order_in_time(name, space, steps, order):
    problem = get_problem(name)
    case, errors = instances(problem, 1)[0], []
    for count in (steps, 2 * steps):
        solver = fit("classical", name, settings={"resolution": [*space, count], "order": order})
        errors.append(relative(solver(case), problem.reference(case)))
    assert np.log2(errors[0] / errors[1]) > order - 0.3
