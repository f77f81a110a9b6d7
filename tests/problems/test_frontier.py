"""The frontier's references: values from independent solvers, and the statements themselves."""

import json

import numpy as np
import pytest
from support import FRONTIER, ROOT, instances

from pipbench.problems import get_problem
from pipbench.problems.cpu import on_cpu
from pipbench.problems.references.consistency import mismatches

N = np.arange(1, 64)
CHECKS = {
    "allen-cahn": ([5e-4, 4, 0.9, 0.1], [0.25, 1], 0.993678),
    "schroedinger": ([2, 1, 0.1], [0.5, 1], [0.590228, -0.986336]),
    "darcy": (np.cos(N), [0.25, 0.5], 0.055701),
    "cavity": ([400, 0.2, -0.5], [0.25, 0.75], [0.125284, 0.217824]),
    "plate": ([5, 2, 3, 15], [-0.5, 0.25], 0.368840),
    "vorticity": ([*np.cos(N[:24]), *np.sin(N[:24] ** 2)], [0.25, 0.5, 5], -0.143557),
}


def residual(problem, p, points, jet):
    with on_cpu():
        vector = problem.equation.space.pack([p])[0]
        return np.asarray(problem.equation.terms.residual(jet, points, vector))


@pytest.mark.slow
@pytest.mark.parametrize("name", FRONTIER)
def test_the_check_value_and_all_that_the_scored_unknowns_must_satisfy(name):
    problem, (vector, point, expected) = get_problem(name), CHECKS[name]
    vector = np.array(vector, dtype=float)
    value = problem.reference(problem.equation.space.unpack(vector), [point])[0]
    assert value == pytest.approx(expected, abs=6e-7)
    found = {what: gap for what, gap in mismatches(problem, vector).items() if gap is not None}
    assert max(found.values()) < 1e-4, found


@pytest.mark.slow
def test_what_the_cavitys_velocities_leave_of_its_momentum_equations_is_a_gradient():
    """So a pressure exists: around a closed loop, it integrates to nothing."""
    problem, h = get_problem("cavity"), 3e-4
    p, angles = instances(problem, 1)[0], np.linspace(0, 2 * np.pi, 400, endpoint=False)
    loop = np.stack([0.5 + 0.35 * np.cos(angles), 0.55 + 0.35 * np.sin(angles)], axis=1)

    def at(shift):
        return np.vstack([problem.reference(p, loop + shift).T, np.zeros(len(loop))])

    jet = {"": at(0)}
    for name, step in zip("xy", h * np.eye(2), strict=True):
        jet[name] = (at(step) - at(-step)) / (2 * h)
        jet[name * 2] = (at(step) - 2 * jet[""] + at(-step)) / h**2
    across, up, _ = residual(problem, p, loop, jet)
    along = up * np.cos(angles) - across * np.sin(angles)
    assert abs(along.mean()) < 1e-4 * np.abs(along).mean()


@pytest.mark.slow
def test_the_vorticity_and_its_stream_function_satisfy_both_equations():
    problem, h = get_problem("vorticity"), 1e-3
    p, nodes = instances(problem, 1)[0], np.arange(64) / 64
    points = np.stack(np.meshgrid(nodes, nodes, [2.0], indexing="ij"), axis=-1).reshape(-1, 3)
    before, now, after = (problem.reference(p, points + np.array([0, 0, t])) for t in (-h, 0, h))
    x, y = np.meshgrid(*[2j * np.pi * np.fft.fftfreq(64, 1 / 64)] * 2, indexing="ij")
    modes, laplacian = np.fft.fft2(now.reshape(64, 64)), x**2 + y**2
    both = np.stack([modes, -modes / np.where(laplacian == 0, np.inf, laplacian)])
    factors = {"": 1, "x": x, "y": y, "xx": x**2, "yy": y**2}
    jet = {name: np.fft.ifft2(k * both).real.reshape(2, -1) for name, k in factors.items()}
    jet["t"] = np.stack([(after - before).ravel() / (2 * h), np.zeros(len(points))])
    assert np.abs(residual(problem, p, points, jet)).max() < 1e-4 * np.abs(jet["t"]).max()


@pytest.mark.parametrize("name", FRONTIER)
def test_each_promises_no_more_than_a_finer_run_and_a_second_solver_showed(name):
    found = json.loads((ROOT / "bench/reference_accuracy.json").read_text())[name]
    assert max(found["finer"], found["second"]) <= get_problem(name).accuracy
