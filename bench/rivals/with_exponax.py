"""exponax's ETDRK steppers, kept in Fourier space between frames, on the frontier problems."""

from collections.abc import Callable
from typing import Any

import exponax
import jax
import jax.numpy as jnp
import numpy as np

from bench.rivals.compiling import compiled
from bench.timing import Solve
from pipbench.problems import Problem
from pipbench.problems.geometry.domain import Axis

PAIRS = np.array([(i, j) for i in range(4) for j in range(-3, 4) if (i, j) > (0, 0)])


def _frames(step: Callable[[Any], Any], start: Any, frames: int, substeps: int) -> jax.Array:
    def frame(modes: Any, _: None) -> Any:
        modes = jax.lax.fori_loop(0, substeps, lambda _, modes: step(modes), modes)
        return modes, modes[0]

    return jnp.concatenate([start, jax.lax.scan(frame, start, length=frames)[1]])


def _on_grid(values: Any, number: int, axis: Axis) -> Any:
    """From even nodes along that axis of the array."""
    points, cells = values.shape[number], axis.size - 1
    if points % cells == 0:
        return jnp.take(values, np.arange(cells + 1) % cells * (points // cells), number)
    waves = np.exp(
        2j * np.pi * np.outer(np.arange(cells + 1) / cells, np.fft.fftfreq(points) * points)
    )
    matrix = (waves @ np.fft.fft(np.eye(points)) / points).real
    return jnp.moveaxis(jnp.tensordot(matrix, values, (1, number)), 0, number)


def allen_cahn(problem: Problem, points: int, substeps: int, order: int, precision: int) -> Solve:
    (space, time), x = problem.equation.axes, np.linspace(-1, 1, points, endpoint=False)
    hump, wave = np.sin(np.pi * x / 2) ** 2 * np.cos(np.pi * x), np.sin(np.pi * x)

    def one(p: Any) -> jax.Array:
        stepper = exponax.stepper.reaction.AllenCahn(
            1,
            space.length,
            points,
            time.length / (time.size - 1) / substeps,
            diffusivity=p["epsilon"],
            first_order_coefficient=p["rho"],
            third_order_coefficient=-p["rho"],
            order=order,
            dealiasing_fraction=1.0,
        )
        start = jnp.fft.rfft(p["amplitude"] * hump + p["tilt"] * wave)[None]
        frames = _frames(stepper.step_fourier, start, time.size - 1, substeps)
        return _on_grid(jnp.fft.irfft(frames, points), 1, space).T.ravel()

    return compiled(problem, one, precision)


class _Forced(exponax.stepper.NavierStokesVorticity):
    """With the forcing in the nonlinear function, where it costs no order."""

    def _build_nonlinear_fun(self, derivative_operator: Any) -> Any:
        convection = super()._build_nonlinear_fun(derivative_operator)
        angle = 2 * np.pi * np.add.outer(*[np.arange(self.num_points) / self.num_points] * 2)
        forcing = jnp.fft.rfft2(0.1 * (np.sin(angle) + np.cos(angle)))[None]
        return lambda modes: convection(modes) + forcing


def vorticity(
    problem: Problem, points: int, substeps: int, order: int, precision: int, dealiasing: float
) -> Solve:
    x, y, time = problem.equation.axes
    with jax.enable_x64(precision == 64):  # No parameter changes the stepper.
        stepper = _Forced(
            2,
            1.0,
            points,
            time.length / (time.size - 1) / substeps,
            diffusivity=1e-3,
            vorticity_convection_scale=-1.0,  # Its stream function has the other sign.
            order=order,
            dealiasing_fraction=dealiasing,
        )
    nodes = np.arange(points) / points
    angles = 2 * np.pi * np.array([np.add.outer(i * nodes, j * nodes).ravel() for i, j in PAIRS])
    waves = np.vstack([np.cos(angles), np.sin(angles)]) / np.tile((PAIRS**2).sum(1), 2)[:, None]

    def one(p: Any) -> jax.Array:
        start = (jnp.concatenate([p["a"], p["b"]]) @ waves).reshape(1, points, points)
        frames = _frames(stepper.step_fourier, jnp.fft.rfft2(start), time.size - 1, substeps)
        values = _on_grid(_on_grid(jnp.fft.irfft2(frames, (points, points)), 1, x), 2, y)
        return jnp.moveaxis(values, 0, -1).ravel()

    return compiled(problem, one, precision)
