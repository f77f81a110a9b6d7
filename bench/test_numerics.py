"""The shared numerics, at the sizes that `pil` and `cheb-otl` use."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pipbench.harness.running.plan import make_plan
from pipbench.methods.chebyshev.series import Expansion, extend, surrogate_of
from pipbench.methods.numerics import ridge
from pipbench.methods.numerics.body import Body
from pipbench.methods.numerics.head import Head, Lambdas
from pipbench.methods.numerics.labelled import label_errors
from pipbench.problems import get_problem

LAMBDAS = Lambdas(0.1, 1e-6)


@cache
def parts():
    plan = make_plan("pil", "burgers-sine")
    body, head = (
        Body.over(plan.problem.equation, plan.settings),
        Head(plan.problem.equation, plan.settings),
    )
    return body, head, body.initial(jax.random.key(0))


def test_feature_derivatives(timed):
    body, head, weights = parts()
    timed(jax.jit(lambda w: head.collocation.basis(body.features(w))), weights)


def test_assembly(timed):
    body, head, weights = parts()
    basis = jax.jit(lambda w: head.collocation.basis(body.features(w)))(weights)
    coefficients = {name: jnp.cos(head.points[:, 0])[None, None] for name in ("t", "x", "xx")}
    timed(jax.jit(head.rows), basis, coefficients, LAMBDAS, np.array([0.02]))


@pytest.mark.parametrize("kind", ["cholesky", "qr"])
def test_ridge_solve(timed, benchmark, kind):
    random = np.random.RandomState(0)
    rows, head = jnp.array(random.randn(192, 2000)), random.randn(192)
    found = timed(jax.jit(ridge.solve, static_argnums=3), rows, head @ rows, 1e-6, kind)
    benchmark.extra_info["error"] = float(np.linalg.norm(found - head) / np.linalg.norm(head))


def test_training_step(timed, benchmark):
    body, head, weights = parts()
    vectors, labels = (
        np.array([[0.02]]),
        get_problem("burgers-sine").reference({"gamma": 0.02})[None],
    )

    def loss(weights):
        return label_errors(head, body.features(weights), LAMBDAS, vectors, labels, True).mean()

    benchmark.extra_info["error"] = float(timed(jax.jit(jax.value_and_grad(loss)), weights)[0])


def test_chebyshev_recursion(timed, benchmark):
    surrogate, orders = surrogate_of(jnp.cos, -4, 4, 30), 16
    terms = jnp.outer(0.2 ** np.arange(orders), np.linspace(-2, 2, 400))

    @jax.jit
    def series(terms):
        def step(expansion, j):
            return extend(expansion, surrogate, j, terms[j])

        return jax.lax.scan(step, Expansion.empty(orders, 30, 400), jnp.arange(orders))[1].sum(
            axis=0
        )

    benchmark.extra_info["error"] = float(
        jnp.abs(timed(series, terms) - jnp.cos(terms.sum(axis=0))).max()
    )
