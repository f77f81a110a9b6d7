"""Checks that a problem is well posed, and that its reference solves it."""

from collections.abc import Iterator
from functools import cache, partial

import jax.numpy as jnp
import numpy as np

from pipbench.harness.checking.findings import Finding, attempted, differ, runs
from pipbench.problems import Perturbation, Problem, Stored
from pipbench.problems.cpu import on_cpu
from pipbench.problems.data.labeller import Labeller
from pipbench.problems.data.problem import OUT_OF_RANGE
from pipbench.problems.references.consistency import (
    MOST_MISSES,
    Evidence,
    mismatches,
    stored_evidence,
)
from pipbench.problems.statement.pointwise import place_of
from pipbench.problems.statement.uniqueness import indeterminacy

INSTANCES = 3
RESIDUAL = 1e-4
UNSCORED = "it involves an unknown that the reference does not give"


def check_problem(problem: Problem) -> Iterator[Finding]:
    yield (linear := attempted("the linear part is linear", partial(_is_linear, problem)))
    if not linear.fault:
        yield attempted("the solution is unique", partial(indeterminacy, problem.equation))
    agreement = cache(lambda: list(_agreement(problem)))
    yield (evaluated := attempted("the reference can be evaluated", runs(agreement)))
    if not evaluated.fault:
        yield from agreement()
        if isinstance(problem.equation.nonlinear, Perturbation):
            yield attempted("solutions stay in the declared interval", partial(_stays, problem))


def _is_linear(problem: Problem) -> str | None:
    equation, vector = problem.equation, problem.instances("test")[0]
    points = problem.midpoints[:: len(problem.midpoints) // 16 + 1]
    random, shape = np.random.RandomState(0), (len(equation.unknowns), len(points))
    with on_cpu():
        jet = {name: jnp.asarray(random.randn(*shape)) for name in equation.linear_derivatives}
        coefficients = equation.terms.coefficients(points, vector)
        expected = sum(np.einsum("eup,up->ep", coefficients[name], jet[name]) for name in jet)
        actual = np.asarray(equation.terms.linear(jet, points, vector))
    advice = f"move its other terms{place_of(equation.linear)} to `nonlinear` or `source`"
    return differ(actual, np.asarray(expected), 1e-10, advice)


def _stays(problem: Problem) -> str | None:
    assert isinstance(problem.equation.nonlinear, Perturbation)
    (low, high), values = problem.equation.nonlinear.interval, problem.labels("pool").grid
    if low <= values.min() and values.max() <= high:
        return None
    return f"solutions span [{values.min():.3g}, {values.max():.3g}], beyond [{low:g}, {high:g}]"


def _agreement(problem: Problem) -> Iterator[Finding]:
    for split in ("test", OUT_OF_RANGE):
        Labeller(problem).prepare(split, range(len(problem.instances(split))))
    vectors = problem.instances("test")[:INSTANCES]
    if isinstance(problem.solution, Stored):
        evidence = [stored_evidence(problem, vector) for vector in vectors]
        for label in evidence[0]:
            yield _of_stored(label, [own for found in evidence if (own := found[label])])
        return
    measured = [mismatches(problem, vector) for vector in vectors]
    for label in measured[0]:
        known = [gap for found in measured if (gap := found[label]) is not None]
        worst = float(np.max(known, initial=0))
        fault = None if worst <= RESIDUAL else f"its relative residual is {worst:.1e}"
        yield Finding(f"the reference satisfies {label}", fault, None if known else UNSCORED)


def _of_stored(label: str, instances: list[Evidence]) -> Finding:
    check = f"the reference satisfies {label}"
    if not instances:
        return Finding(check, None, UNSCORED)
    if (worst := max(instances)).misses > MOST_MISSES:
        return Finding(
            check,
            f"at {worst.misses:.0%} of the points its relative residual, about "
            f"{worst.residual:.1e}, is more than the grid's spacing explains. The statement or "
            "the data is wrong, or the data is less accurate than `accuracy` says",
        )
    tested = list(dict.fromkeys(name for own in instances for name in own.tested))
    untested = list(dict.fromkeys(n for own in instances for n in own.untested if n not in tested))
    if tested:
        check += f", testing {', '.join(tested)}"
    if not untested or (not tested and len(untested) == 1):  # A lone term should be zero.
        return Finding(check, None)
    if not tested:
        return Finding(check, None, "the grid is too coarse, or the data too noisy, for any term")
    return Finding(
        check, None, f"on this grid the data cannot tell {' or '.join(untested)} from zero"
    )
