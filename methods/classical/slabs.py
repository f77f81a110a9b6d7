"""Implicit steps in Fourier modes, for any periodic equation in u_t with constant coefficients.

On each time slab the modes are quadratics in time, collocated at the two Gauss times. With the
nonlinear part lagged, the matrix is a 2 x 2 block for each mode, and is inverted once.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.classical.periodic import Marched, PeriodicKernel
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Status
from pipbench.methods.contract.retry import Retrying
from pipbench.methods.numerics.structure import is_evolution, is_periodic
from pipbench.problems.geometry.domain import tensor_points
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Vector

GAUSS = (0.5 - 3**0.5 / 6, 0.5 + 3**0.5 / 6)
ON_FINER_SLABS = "solved again on finer slabs"
NO_TOLERANCE = 1e-15
"""With this, every slab takes all its iterations, and is not failed for that."""

# On a slab, u(s) = u(0) + a s + b s^2. These map (u - u(0)) at the Gauss times to other things.
_FIT = np.linalg.inv([[s, s**2] for s in GAUSS])
_SLOPES = np.array([[1, 2 * s] for s in GAUSS]) @ _FIT
_END = np.ones(2) @ _FIT


def suits_slabs(equation: Equation) -> bool:
    return is_evolution(equation) and is_periodic(equation)


def slab_solver(
    equation: Equation, counts: Sequence[int], tolerance: float, solves: int
) -> Retrying:
    points, slabs = counts
    first = Compiled(SlabKernel(equation, points, slabs, tolerance, solves))
    finer = Compiled(SlabKernel(equation, 3 * points, 4 * slabs, tolerance, solves))
    return Retrying(first, finer, ON_FINER_SLABS)


class SlabKernel(PeriodicKernel):
    stages: ClassVar = GAUSS

    def __init__(
        self, equation: Equation, points: int, slabs: int, tolerance: float, solves: int
    ) -> None:
        super().__init__(equation, points, slabs)
        self.tolerance, self.solves = tolerance, solves

    @property
    def advice(self) -> Mapping[Status, str]:
        return dict.fromkeys(Status, "raise `resolution`")

    def march(self, start: jax.Array, forcing: jax.Array, vector: Vector) -> Marched:
        equation, names = self.equation, self.equation.nonlinear_derivatives
        linear = equation.coefficients(equation.domain.low[None], vector)
        symbol = sum(
            (c * self.slopes(len(n)) for n, c in linear.items() if n != "t"),
            jnp.zeros(len(self.k)),
        )
        (a, b), (c, d) = _SLOPES / self.dt
        inverse = jnp.array([[d + symbol, -b + 0 * symbol], [-c + 0 * symbol, a + symbol]])
        inverse /= ((a + symbol) * (d + symbol) - b * c)[None, None]
        slopes = np.array([self.slopes(len(name)) for name in names]).reshape(
            len(names), 1, len(self.k)
        )
        first = tensor_points([self.positions(self.points), self.dt * np.array(GAUSS)])
        first = first.reshape(self.points, 2, 2).swapaxes(0, 1).reshape(-1, 2)

        def nonlinear(modes: jax.Array, t: jax.Array) -> jax.Array:
            values = jnp.fft.irfft(slopes * self.points * modes[None], self.points).reshape(
                len(names), len(first)
            )
            term = equation.nonlinear_at(
                dict(zip(names, values, strict=True)), first + jnp.array([[0, t]]), vector
            )
            return jnp.fft.rfft(term.reshape(2, -1)) / self.points

        def slab(carry: Any, inputs: Any) -> Any:
            (modes, term), (t, source) = carry, inputs
            right = (
                jnp.pad(source, ((0, 0), (0, len(self.k) - source.shape[1])))
                - (symbol * modes)[None]
            )

            def rise(term: jax.Array) -> Any:
                return inverse[:, 0] * (right - term)[:1] + inverse[:, 1] * (right - term)[1:]

            def solve(state: Any) -> Any:
                count, _, old, _ = state
                term = nonlinear(modes[None] + old, t)
                new = rise(term)
                return (
                    count + 1,
                    _power(new - old) / (_power(modes[None] + new) + 1e-300),
                    new,
                    term,
                )

            _, change, rises, term = jax.lax.while_loop(
                lambda state: (state[0] < self.solves) & (state[1] > self.tolerance**2),
                solve,
                (0, jnp.inf, rise(term), term),
            )
            end = modes + _END[0] * rises[0] + _END[1] * rises[1]
            # The next slab starts from the nonlinear part as it was last seen.
            return (end, jnp.stack([term[1], term[1]])), (end, change)

        times = self.time.low + self.dt * np.arange(self.steps)
        carry = (start, jnp.zeros((2, len(self.k)), start.dtype))
        _, (history, changes) = jax.lax.scan(slab, carry, (times, forcing))
        is_settled = self.tolerance <= NO_TOLERANCE or changes.max() <= self.tolerance**2
        return Marched(history, is_settled)


def _power(modes: jax.Array) -> jax.Array:
    return jnp.sum(modes.real**2 + modes.imag**2)
