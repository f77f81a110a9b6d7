"""The solve of Wong et al. as printed: autodiff features, and equation 3 for every instance."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.timing import Solve
from pipbench.harness.running.fitted import Fitted
from pipbench.methods.numerics.head_kernels import Frozen


def frozen_of(fitted: Fitted) -> Frozen:
    """The body and head of a fitted `pil`."""
    return fitted.solver.kernel.frozen


def literal_solver(fitted: Fitted) -> Solve:
    """With the body, lambdas and points of a fitted `pil`, and none of its numerics."""
    equation, settings, ours = fitted.equation, fitted.plan.settings, frozen_of(fitted)
    domain, collocation = equation.domain, ours.head.collocation
    pde_weight, ridge = ours.lambdas

    def body(layers: Any, *point: Any) -> jax.Array:
        hidden, kept = (
            (2 * jnp.array(point) - domain.low - domain.high) / (domain.high - domain.low),
            [],
        )
        for depth in range(len(settings.widths)):
            z = layers[f"kernel{depth}"] @ hidden + layers[f"bias{depth}"][:, 0]
            kept.append(hidden := jnp.sin(z * (settings.frequency * np.pi if depth == 0 else 1)))
        return jnp.concatenate(kept)

    def features(layers: Any, points: Any, name: str = "") -> jax.Array:
        function: Callable[..., jax.Array] = body
        for letter in name:
            function = jax.jacfwd(function, 1 + domain.letters.index(letter))
        return jax.vmap(lambda point: function(layers, *point))(points)

    @jax.jit
    def solve(layers: Any, vector: jax.Array) -> jax.Array:
        points = collocation.points
        jet = {name: features(layers, points, name) for name in equation.derivatives}
        linear = sum(c[:, None] * jet[n] for n, c in equation.coefficients(points, vector).items())
        faces = zip(equation.faces, collocation.sites, strict=True)
        edges = [features(layers, at.points, face.derivative) for face, at in faces]
        y = jnp.concatenate(
            [pde_weight * equation.source_at(points, vector), collocation.targets(vector)]
        )
        u = collocation.first_guess(vector)[""][0]
        for _ in range(settings.solves if equation.nonlinear else 1):
            inside = linear + u[:, None] * jet["x"] if equation.nonlinear else linear  # Burgers.
            x = jnp.vstack([pde_weight * inside, *edges])
            head = jnp.linalg.solve(ridge * jnp.eye(x.shape[1]) + x.T @ x, x.T @ y)
            u = jet[""] @ head
        return features(layers, domain.grid) @ head

    layers = jax.device_put(ours.weights["params"])
    return lambda instances: np.stack([solve(layers, v) for v in equation.space.pack(instances)])
