"""The reference for second-order initial value problems: their own statement, under DOP853."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_ivp

from pipbench.core.errors import SolveError
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array, Field, Floats, Named


def slope(equation: Equation, t: Array, state: Array, vector: Array) -> jax.Array:
    """The equation as a first-order system in `state` = (u, u')."""
    point = jnp.reshape(t, (1, 1))
    jet = {"": jnp.asarray(state[:1]), "t": jnp.asarray(state[1:]), "tt": jnp.zeros(1)}
    leading = equation.coefficients(point, vector)["tt"]
    return jnp.concatenate([jet["t"], -equation.residual(jet, point, vector) / leading])


def initial_state(equation: Equation, vector: Array) -> jax.Array:
    faces = sorted(equation.faces, key=lambda face: str(face.derivative))
    start = equation.domain.low[None]
    return jnp.concatenate([equation.target_at(face, start, vector) for face in faces])


def initial_value_solution(equation: Equation) -> Field:
    axis = equation.axes[0]
    compiled_slope = jax.jit(lambda t, state, vector: slope(equation, t, state, vector))

    def solution(at: Named, p: Named) -> Floats:
        vector = equation.space.vector_of(p)

        def rate(t: float, state: Floats) -> Floats:
            value = np.asarray(compiled_slope(np.float64(t), state, vector))
            if not np.isfinite(value).all():
                raise SolveError(f"The equation is singular at t = {t:.6g}, u = {state[0]:.3g}.")
            return value

        result = solve_ivp(
            rate,
            (axis.low, axis.high),
            np.asarray(initial_state(equation, vector)),
            method="DOP853",
            rtol=5e-14,
            atol=1e-14,
            dense_output=True,
        )
        if not result.success:
            raise SolveError(
                f"The solution does not exist beyond t = {result.t[-1]:.6g}, where it turns "
                f"singular with u = {result.y[0, -1]:.3g}."
            )
        return np.asarray(result.sol(at.t)[0])

    return solution
