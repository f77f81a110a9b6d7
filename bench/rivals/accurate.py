"""Slow, accurate solvers of the frontier problems, which share no code with their references."""

from collections.abc import Callable
from typing import Any

import numpy as np
import skfem
from numpy.polynomial import chebyshev
from scipy.integrate import solve_ivp
from scipy.linalg import lu_factor, lu_solve
from skfem.helpers import dot, grad

from bench.rivals import with_exponax, with_skfem
from bench.timing import Solve
from pipbench.problems import Problem


def schroedinger(problem: Problem, points: int = 640) -> Solve:
    """Even Fourier modes, with the dispersion integrated exactly, and SciPy's DOP853."""
    x = np.linspace(-8, 8, points, endpoint=False)
    s, times = 16 / np.pi * np.sin(np.pi * x / 16), problem.equation.axes[1].nodes
    turning = -0.5j * (2 * np.pi * np.fft.fftfreq(points, 16 / points)) ** 2

    def rate(t: float, modes: Any) -> Any:
        turn = np.exp(turning * t)
        h = np.fft.ifft(turn * modes)
        return 1j * np.fft.fft(np.abs(h) ** 2 * h) / turn

    def one(p: Any) -> Any:
        h = p["amplitude"] / np.cosh(s / p["width"]) * np.exp(1j * p["chirp"] * np.tanh(s) ** 2)
        found = solve_ivp(
            rate, times[[0, -1]], np.fft.fft(h), "DOP853", times, rtol=1e-10, atol=1e-9
        )
        h = np.fft.ifft(np.exp(np.outer(turning, times)) * found.y, axis=0)
        h = h[np.arange(129) % 128 * (points // 128)].ravel()
        return np.stack([h.real, h.imag], axis=1)

    return with_skfem.one_by_one(one)


def darcy(problem: Problem) -> Solve:
    basis = skfem.Basis(with_skfem.square(12, 0.95), skfem.ElementQuadP(9), intorder=22)
    k, (x, y) = np.pi * np.arange(8), basis.global_coordinates()
    load, reader = skfem.LinearForm(lambda v, _: v).assemble(basis), with_skfem.square_reader
    to_grid = reader(basis, problem.grid)

    def one(p: Any) -> Any:
        amounts = 25 * np.append(0, p["xi"]).reshape(8, 8) / (np.add.outer(k**2, k**2) + 9)
        a = np.exp((np.cos(x[..., None] * k) @ amounts * np.cos(y[..., None] * k)).sum(axis=-1))
        matrix = skfem.BilinearForm(lambda u, v, _: a * dot(grad(u), grad(v))).assemble(basis)
        return to_grid @ skfem.solve(*skfem.condense(matrix, load, D=basis.get_dofs()))

    return with_skfem.one_by_one(one)


def plate(problem: Problem, across: int = 34, around: int = 121) -> Solve:
    """Collocation of the equation as written, on straight lines from the hole to the rim."""
    unit, angles = chebyshev.chebpts2(across), 2 * np.pi * np.arange(around) / around
    to_series = np.linalg.inv(chebyshev.chebvander(unit, across - 1))
    outward = chebyshev.chebvander(unit, across - 2) @ chebyshev.chebder(to_series, scl=2)
    k, to_modes = np.fft.fftfreq(around, 1 / around), np.fft.fft(np.eye(around))
    turning = np.fft.ifft(1j * k[:, None] * to_modes, axis=0).real
    by_share, by_angle = np.kron(outward, np.eye(around)), np.kron(np.eye(across), turning)
    x, y = with_skfem.on_plate(np.repeat((unit + 1) / 2, around), np.tile(angles, across))
    (xs, xa), (ys, ya) = ((by_share @ z, by_angle @ z) for z in (x, y))
    area = xs * ya - xa * ys
    by_x = (ya / area)[:, None] * by_share - (ys / area)[:, None] * by_angle
    by_y = (xs / area)[:, None] * by_angle - (xa / area)[:, None] * by_share
    operator = -by_x @ by_x - by_y @ by_y
    operator[:around] = -np.cos(angles)[:, None] * by_x[:around]
    operator[:around] -= np.sin(angles)[:, None] * by_y[:around]
    operator, x, y = operator[:-around, :-around], x[:-around], y[:-around]
    on_hole = np.arange(len(x)) < around
    share, angle = with_skfem.plate_coordinates(problem.grid)
    radial = (chebyshev.chebvander(2 * share - 1, across - 1) @ to_series)[:, :-1]
    circular = (np.exp(1j * np.outer(angle, k)) @ to_modes / around).real

    def one(p: Any) -> Any:
        distances = (x - 0.7 * np.cos(p["angle"])) ** 2 + (y - 0.7 * np.sin(p["angle"])) ** 2
        heating, u = p["power"] * np.exp(-distances / 0.15**2), np.zeros(len(x))
        factors = lu_factor(operator + np.diag(np.where(on_hole, p["biot"], p["sigma"])))
        for _ in range(80):
            local = np.where(on_hole, p["biot"] * (u - 1), p["sigma"] * u**4 - heating)
            u -= lu_solve(factors, operator @ u + local, check_finite=False)
        return (radial @ u.reshape(-1, around) * circular).sum(axis=1)

    return with_skfem.one_by_one(one)


SECOND_SOLVERS: dict[str, tuple[str, Callable[[Problem], Solve]]] = {
    "allen-cahn": ("exponax", lambda problem: with_exponax.allen_cahn(problem, 2048, 16, 4, 64)),
    "schroedinger": ("Fourier modes and SciPy's DOP853", schroedinger),
    "darcy": ("scikit-fem, degree 9", darcy),
    "cavity": ("scikit-fem, degree 8", lambda problem: with_skfem.cavity(problem, 12, 1e-9, 8)),
    "plate": ("dense collocation, on another map", plate),
    "vorticity": ("exponax", lambda problem: with_exponax.vorticity(problem, 96, 120, 4, 64, 0.9)),
}
