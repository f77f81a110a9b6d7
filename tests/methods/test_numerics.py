"""The shared numerics against autodiff, NumPy and closed forms."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import relative

from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.body import Body, BodySettings
from pipbench.methods.numerics.head import Head, HeadSettings, Lambdas
from pipbench.methods.numerics.labelled import label_errors
from pipbench.problems import get_problem
from pipbench.problems.schemes.trigonometry import sincos


@pytest.fixture(autouse=True)
def strict_float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize(
    ("dtype", "reach", "allowed"), [("float64", 1e7, 1e-15), ("float32", 1e4, 5e-7)]
)
def test_sincos_is_right_to_rounding_error(dtype, reach, allowed):
    x = (np.random.RandomState(0).uniform(-1, 1, 9999) * np.geomspace(1e-3, reach, 9999)).astype(
        dtype
    )
    sine, cosine = jax.jit(sincos)(x)
    assert sine.dtype == dtype
    assert np.abs(sine - np.sin(x.astype(float))).max() < allowed
    assert np.abs(cosine - np.cos(x.astype(float))).max() < allowed


@pytest.mark.parametrize(("activation", "function"), [("sine", jnp.sin), ("tanh", jnp.tanh)])
def test_one_pass_gives_the_derivatives_that_autodiff_gives(activation, function):
    equation = get_problem("burgers-sine").equation
    body = Body.over(equation, BodySettings(widths=(5, 4, 3), spread=(0.3,), activation=activation))
    weights, points = body.initial(jax.random.key(0)), equation.domain.grid[::700]

    def plain(x, t):
        hidden, layers = jnp.array([x, 2 * t - 1]), []
        for depth in range(3):
            z = (
                weights["params"][f"kernel{depth}"] @ hidden
                + weights["params"][f"bias{depth}"][:, 0]
            )
            layers.append(hidden := function(z * (2 * np.pi if depth == 0 else 1)))
        return jnp.concatenate(layers)

    names = ["", "x", "t", "xx", "xt", "xxt"]
    jet = jax.jit(lambda: body.features(weights)(points, names))()
    for name in names:
        derivative = plain
        for letter in name:
            derivative = jax.jacfwd(derivative, "xt".index(letter))
        assert relative(jet[name].T, jax.jit(jax.vmap(derivative))(*points.T)) < 1e-13


@given(st.integers(0, 10**6), st.floats(1e-8, 10), st.sampled_from(["qr", "cholesky"]))
def test_every_route_solves_the_same_ridge_problem(seed, shift, kind):
    random = np.random.RandomState(seed)
    rows, right = jnp.array(random.randn(6, 20)), jnp.array(random.randn(20))
    expected = np.linalg.solve(rows @ rows.T + shift * np.eye(6), rows @ right)
    factor = ridge.factorise(rows, shift, kind)
    assert relative(ridge.solve(rows, right, shift, kind), expected) < 1e-12
    assert relative(ridge.solve_factored(factor, rows, right, shift), expected) < 1e-12


def test_qr_keeps_digits_that_the_normal_equations_lose():
    x = np.linspace(0, 1, 60)
    rows, right = jnp.array(x ** np.arange(20)[:, None]), jnp.exp(5 * x)
    misses = {
        kind: relative(ridge.solve(rows, right, 1e-30, kind) @ rows, right)
        for kind in ("qr", "cholesky")
    }
    assert misses["qr"] < 1e-14
    assert 1e3 * misses["qr"] < misses["cholesky"] < 1e-6


@pytest.mark.parametrize("decades", [0, 8, 15, 30])
def test_the_gpus_qr_is_as_accurate_as_householders_at_any_condition(decades):
    random = np.random.RandomState(0)
    left, right = (np.linalg.qr(random.randn(size, 40))[0] for size in (40, 200))
    rows = left * np.logspace(0, -decades, 40) @ right.T
    lower, orthonormal = jax.jit(ridge.cholesky_qr)(rows)
    assert relative(lower @ orthonormal, rows) < 2e-15
    assert relative(orthonormal @ orthonormal.T, np.eye(40)) < 1e-9
    assert not np.triu(lower, 1).any()


@pytest.mark.parametrize("kind", ["qr", "cholesky"])
def test_the_adjoint_gradient_is_that_of_the_normal_equations(kind):
    random = np.random.RandomState(1)
    arguments, probe = (random.randn(5, 12), random.randn(12), 0.3), random.randn(5)

    def gradient(solve):
        return jax.jit(jax.grad(lambda *a: jnp.sin(solve(*a)) @ probe, (0, 1, 2)))(*arguments)

    expected = gradient(lambda x, y, shift: jnp.linalg.solve(x @ x.T + shift * jnp.eye(5), x @ y))
    once = gradient(lambda *a: ridge.solve(*a, kind))
    reused = gradient(lambda x, y, s: ridge.solve_factored(ridge.factorise(x, s, kind), x, y, s))
    for found in (once, reused):
        assert max(map(relative, found, expected)) < 1e-12


def test_the_gradient_through_lagged_solves_matches_finite_differences():
    problem = get_problem("burgers-sine")
    head = Head(problem.equation, HeadSettings(points=(12, 6), solves=3, tolerance=0))
    body = Body.over(problem.equation, BodySettings(widths=(10, 6), spread=(0.5,)))
    drawn, labels = body.initial(jax.random.key(0)), problem.reference({"gamma": 0.05})[None]

    def loss(s):
        features = body.features(jax.tree.map(lambda w: w * (1 + s), drawn))
        return label_errors(
            head, features, Lambdas(0.1 + s, 1e-3 + s / 100), np.array([[0.05]]), labels
        )[0]

    both = jax.jit(jax.value_and_grad(loss))
    assert relative(both(0.0)[1], (both(1e-6)[0] - both(-1e-6)[0]) / 2e-6) < 1e-6


@pytest.mark.parametrize(
    ("linearisation", "on_value", "right"), [("lagged", None, 0.0), ("newton", 3.0, 6.0)]
)
def test_linearisations_of_u_times_u_x(linearisation, on_value, right):
    head = Head(
        get_problem("burgers-sine").equation, HeadSettings(points=(2,), linearisation=linearisation)
    )
    old = {"": jnp.full((1, 4), 2.0), "x": jnp.full((1, 4), 3.0)}
    coefficients, source = head.linearised({}, jnp.zeros((1, 4)), old, np.array([0.01]))
    assert {name: c[0, 0, 0] for name, c in coefficients.items()} == {"x": 2.0} | (
        {"": on_value} if on_value else {}
    )
    assert source.tolist() == [[right] * 4]


def test_newton_converges_quadratically_and_lagging_linearly():
    problem, vector = get_problem("ode2"), np.array([3.0, 2.0, 0.0, 0.5])
    body = Body.over(problem.equation, BodySettings(widths=(64,), spread=(5.0,)))
    features = body.features(body.initial(jax.random.key(0)))
    labels = problem.reference(problem.equation.space.unpack(vector))[None]

    def error(**changes):
        head = Head(problem.equation, replace(HeadSettings(points=(64,), tolerance=0), **changes))
        return jax.jit(
            lambda: label_errors(head, features, Lambdas(1, 1e-26), vector[None], labels)
        )()[0]

    two, three = (error(linearisation="newton", solves=n) for n in (2, 3))
    assert three < 10 * two**2
    assert error(solves=3) > 100 * three
