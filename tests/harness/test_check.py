from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from stated import KINDS, posed
from support import EXAMPLE_METHOD, EXAMPLE_PROBLEM, ROOT, cli

from pipbench.harness.checking.problems import check_problem
from pipbench.problems import Axis, Stored, Value


@pytest.mark.parametrize(
    "arguments", [["toys.py:Noisy"], [EXAMPLE_PROBLEM], [EXAMPLE_METHOD, "--problem", "poisson"]]
)
def test_sound_code_passes(toys, arguments):
    assert cli("check", *arguments).stdout.count("  ok  ") >= 6


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("Column", "shape (201, 1) where (201,) was expected"),
        ("NotFinite", "not finite"),
        ("IgnoresSeed", "the seed is ignored"),
        ("Unseeded", "two fits with one seed differ"),
        ("Remembers", "answers change with the order of calls"),
        ("BatchDiffers", "a batch gives other answers"),
        ("Raises", "toys.py, line"),
    ],
)
def test_each_fault_of_a_method_is_named(toys, name, fault):
    assert fault in cli("check", f"toys.py:{name}", code=1).stdout


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("+ u.x / 2", "- u.x / 2", "FAIL  the reference satisfies the equation"),
        (
            '"high", 0)',
            '"high", 0.1)',
            "FAIL  the reference satisfies the condition on u_x at x = 1",
        ),
        ("+ u.value,", "+ u.value**2,", "FAIL  the linear part is linear"),
        ("(0, 1.5)", "(0, 0.9)", "FAIL  solutions stay in the declared interval"),
        ("p.q * at.x", "p.r * at.x", "wrong.py, line"),
    ],
)
def test_each_fault_of_a_problem_is_named(old, new, fault):
    Path("wrong.py").write_text((ROOT / "examples/my_problem.py").read_text().replace(old, new))
    assert fault in cli("check", "wrong.py:FIN", code=1).stdout


def findings_of(problem):
    return {finding.check: finding for finding in check_problem(problem)}


def faults_of(problem):
    return {finding.check: finding.fault for finding in check_problem(problem) if finding.fault}


def test_terms_that_are_all_zero_on_the_solution_are_no_fault():
    rod = posed(
        lambda at, p: 100 * p.a - at.x,
        axes=[Axis("x", 0, 100, 101)],
        linear=lambda u, at, p: u.xx,
        conditions=[Value("x", "both", lambda at, p: 100 * p.a - at.x)],
    )
    assert not faults_of(rod)
    bent = replace(rod, solution=lambda at, p: 100 * p.a - at.x + 1e-4 * at.x * (100 - at.x))
    assert list(faults_of(bent)) == ["the reference satisfies the equation"]


@pytest.mark.parametrize("problem", KINDS.values(), ids=KINDS)
def test_every_kind_of_statement_is_checked(problem):
    assert not faults_of(problem)
    assert faults_of(
        replace(problem, solution=lambda at, p: 1.01 * np.array(problem.solution(at, p)).T)
    )


def test_an_equation_in_an_unscored_unknown_is_left_open():
    gaps = [check for check, finding in findings_of(KINDS["system"]).items() if finding.gap]
    assert gaps == [f"the reference satisfies equation {number}" for number in (1, 3)]


def stored_front(size, viscosity, stated):
    """The finding on Burgers' equation, from a travelling front on a grid."""

    def front(at, p):
        return p.a * (1 - jnp.tanh(p.a * (at.x - p.a * at.t) / (2 * viscosity)))

    exact = posed(
        front,
        axes=[Axis("x", -1, 1, size), Axis("t", 0, 0.3, size)],
        linear=lambda u, at, p: u.t - stated * u.xx,
        nonlinear=lambda u, at, p: u.value * u.x,
        conditions=[Value("x", "both", front), Value("t", "low", front)],
    )
    speeds = np.linspace(1, 2, 8)
    data = Stored({"a": speeds}, [exact.reference({"a": a}) for a in speeds])
    found = findings_of(replace(exact, solution=data))
    return next(finding for check, finding in found.items() if "the equation" in check)


def test_stored_data_tells_a_wrong_term_from_a_coarse_grid():
    right = stored_front(81, 0.3, 0.3)
    assert (right.fault, right.gap) == (None, None)
    assert "testing u_t, u_xx, the nonlinear part" in right.check
    for wrong in (0.0, 0.29):
        assert "more than the grid's spacing explains" in stored_front(81, 0.3, wrong).fault
    coarse = stored_front(21, 0.005, 0.005)
    assert coarse.fault is None
    assert "too coarse" in coarse.gap


def test_stored_data_says_which_term_it_cannot_test():
    def wave(at, p):
        return jnp.exp(-1e-6 * at.t) * jnp.sin(at.x - at.t + p.a)

    exact = posed(
        wave,
        axes=[Axis("x", 0, 3, 31), Axis("t", 0, 1, 21)],
        linear=lambda u, at, p: u.t + u.x - 1e-6 * u.xx,
        conditions=[Value("x", "both", wave), Value("t", "low", wave)],
    )
    data = Stored(
        {"a": np.linspace(1, 2, 8)}, [exact.reference({"a": a}) for a in np.linspace(1, 2, 8)]
    )
    found = findings_of(replace(exact, solution=data))
    assert "u_xx from zero" in found["the reference satisfies the equation, testing u_t, u_x"].gap
