"""Other libraries on our problems, each compiled and batched as its own documentation advises."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.rivals.compiling import compiled
from bench.timing import Solve
from pipbench.problems import Problem

os.environ.setdefault("EQX_ON_ERROR", "nan")  # Equinox's advice for speed: no error callbacks.
os.environ.setdefault("DDE_BACKEND", "pytorch")

ACCELERATIONS = {
    "ode1": lambda t, u, v, p: (
        p["gamma"] * jnp.cos(p["omega"] * t) - v - 2 * u - p["epsilon"] * jnp.cos(u)
    ),
    "ode2": lambda t, u, v, p: p["gamma"] - jnp.exp(-t) - 2 * v - u - p["epsilon"] / u**2,
}


def diffrax_solver(problem: Problem, scheme: str, tolerance: float) -> Solve:
    import diffrax

    def one(p: Any) -> jax.Array:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, p: (y[1], ACCELERATIONS[problem.name](t, *y, p))),
            getattr(diffrax, scheme)(),
            t0=0.0,
            t1=5.0,
            dt0=None,
            y0=(p["u0"], p["v0"]),
            args=p,
            saveat=diffrax.SaveAt(ts=problem.grid[:, 0], fn=lambda t, y, p: y[0]),
            stepsize_controller=diffrax.PIDController(tolerance, tolerance),
            adjoint=diffrax.ForwardMode(),  # Nothing is differentiated, so keep no checkpoints.
            throw=False,
        )
        return solution.ys

    return compiled(problem, one)


def exponax_solver(problem: Problem, points: int, substeps: int) -> Solve:
    """ETDRK4. A source is Strang-split, since exponax's own `ForcedStepper` is of first order."""
    import exponax

    space, time = problem.equation.axes
    frames, x = time.size - 1, space.low + space.length * np.arange(points) / points
    dt, k = time.length / frames / substeps, np.arange(points // 2 + 1)
    weights = np.where((k == 0) | (k == points // 2), 1, 2)[:, None] / points
    to_grid = weights * np.exp(2j * np.pi * np.outer(k, space.nodes - space.low) / space.length)

    def one(p: Any) -> jax.Array:
        stepper = exponax.stepper.Burgers(
            1,
            space.length,
            points,
            dt,
            diffusivity=p.get("gamma", 0.005),
            order=4,
            single_channel=True,
            conservative=True,
            dealiasing_fraction=1.0,
        )
        if "gamma" in p:
            start, step = (
                jnp.fft.rfft(-jnp.sin(np.pi * x)),
                lambda u, _: (stepper.step_fourier(u), None),
            )
        else:
            angle = 2 * np.pi * p["wavenumber"][:, None] * x + p["phase"][:, None]
            sines, cosines = (
                jnp.fft.rfft(p["amplitude"][:, None] * f(angle)) for f in (jnp.sin, jnp.cos)
            )
            start = sines.sum(axis=0)

            def source(t: jax.Array) -> jax.Array:
                turn = p["omega"][:, None] * t
                return (jnp.cos(turn) * sines + jnp.sin(turn) * cosines).sum(axis=0)

            def step(u: jax.Array, t: jax.Array) -> Any:
                kick = dt / 2 * source(t + dt / 2)
                return stepper.step_fourier(u + kick) + kick, None

        def frame(u: jax.Array, times: jax.Array) -> Any:
            u = jax.lax.scan(step, u, times)[0]
            return u, u[0]

        later = jax.lax.scan(
            frame, start[None], dt * jnp.arange(frames * substeps).reshape(frames, -1)
        )[1]
        return (jnp.vstack([start, later]) @ to_grid).real.T.ravel()

    return compiled(problem, one)


def fastlsq_helmholtz(problem: Problem, features: int = 1500, scale: float = 15.0) -> Solve:
    """FastLSQ's basis and truncated SVD. As shipped it factors for every instance; here, once."""
    import torch
    from fastlsq.basis import Op, SinusoidalBasis

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    basis = SinusoidalBasis.random(input_dim=2, n_features=features, sigma=scale)
    inside, edge = 2 * torch.rand(3 * features, 2) - 1, 2 * torch.rand(800, 2) - 1
    edge[:400, 0], edge[400:, 1] = edge[:400, 0].sign(), edge[400:, 1].sign()
    operator = Op.laplacian(d=2) + Op.identity(d=2)
    rows = torch.cat([operator.apply(basis, inside), 100 * basis.evaluate(edge)])
    left, strengths, right = torch.linalg.svd(rows, full_matrices=False)
    kept = strengths > 1e-15 * strengths[0]
    left = left[:, kept].contiguous()
    to_grid = right[kept] @ basis.evaluate(torch.tensor(problem.grid)).T / strengths[kept, None]
    x, y = torch.cat([inside, edge]).T.contiguous()

    def solve(instances: Any) -> Any:
        a, b = (np.pi * torch.tensor(problem.equation.space.pack(instances))).T[..., None]
        target = torch.sin(a * x) * torch.sin(b * y)
        target[:, : len(inside)] *= 1 - a**2 - b**2
        target[:, len(inside) :] *= 100
        return (target @ left @ to_grid).numpy()

    return solve


def deepxde_burgers(problem: Problem, gamma: float) -> Any:
    """One instance, with the sizes of DeepXDE's Burgers demo: Adam, then L-BFGS."""
    import deepxde as dde

    def residual(x: Any, u: Any) -> Any:
        u_x, u_t = (dde.grad.jacobian(u, x, i=0, j=j) for j in (0, 1))
        return u_t + u * u_x - gamma * dde.grad.hessian(u, x, i=0, j=0)

    dde.config.set_random_seed(0)
    box = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
    conditions = [
        dde.icbc.DirichletBC(box, lambda x: 0, lambda _, on_boundary: on_boundary),
        dde.icbc.IC(box, lambda x: -np.sin(np.pi * x[:, :1]), lambda _, on_initial: on_initial),
    ]
    data = dde.data.TimePDE(box, residual, conditions, 2540, 80, 160)
    model = dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    model.compile("adam", lr=1e-3, verbose=0)
    model.train(iterations=15000, verbose=0)
    model.compile("L-BFGS", verbose=0)
    model.train(verbose=0)
    return model.predict(problem.grid)[:, 0].astype(float)
