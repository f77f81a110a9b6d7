"""Periodic flow in a plane: w_t + psi_y w_x - psi_x w_y = nu lap w + f, and -lap psi = w.

Real Fourier modes, transformed by matrix products, which beat an FFT at these sizes. Convection
is taken in Basdevant's (1983) form, (d_xx - d_yy)(u v) + d_xy (v^2 - u^2), with four transforms
in place of five. Viscosity is integrated exactly, around an explicit Runge-Kutta step. It is
unsuitable beyond some two hundred modes an axis.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.schemes.bases import Waves, history_reader, share
from pipbench.problems.schemes.recognition import (
    always_equal,
    diffusivity,
    has_form,
    initial_faces,
    initial_values,
    left_side,
    pins_only,
    scattered,
)
from pipbench.problems.schemes.scheme import Effort, Outcome, TensorScheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

# For each order, every stage's weights on those before it, and last the step's own.
RUNGE_KUTTA: dict[int, tuple[tuple[float, ...], ...]] = {
    2: ((1 / 2,), (0, 1)),
    4: ((1 / 2,), (0, 1 / 2), (0, 0, 1), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
    # Butcher (1964).
    6: (
        (1 / 3,),
        (0, 2 / 3),
        (1 / 12, 1 / 3, -1 / 12),
        (-1 / 16, 9 / 8, -3 / 16, -3 / 8),
        (0, 9 / 8, -3 / 8, -3 / 4, 1 / 2),
        (9 / 44, -9 / 11, 63 / 44, 18 / 11, 0, -16 / 11),
        (11 / 120, 0, 27 / 40, 27 / 40, -4 / 15, -4 / 15, 11 / 120),
    ),
}


class VorticityScheme(TensorScheme):
    LADDER = tuple(
        Effort((modes, modes, steps), order=6)
        for modes, steps in ((41, 50), (57, 70), (77, 130), (101, 220), (137, 400), (177, 700))
    )

    @staticmethod
    def fits(equation: Equation) -> bool:
        if len(equation.axes) != 3 or list(equation.scored_numbers) != [0]:
            return False
        x, y, t = tuple(equation.domain.letters)
        if len(equation.unknowns) != 2 or (initial_faces(equation) or {}).keys() != {0}:
            return False
        if set(equation.derivatives) != {"", x, y, t, x + x, y + y} or not pins_only(equation, 1):
            return False

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            w, psi = ({name: jet[name][number] for name in jet} for number in (0, 1))
            diffusion = diffusivity(equation, vector) * (w[x + x] + w[y + y])
            sign = left_side(equation, vector, {(0, ""): 1.0})[1]
            convection = psi[y] * w[x] - psi[x] * w[y]
            return w[t] + convection - diffusion, sign * (psi[x + x] + psi[y + y] + w[""])

        def steady_forcing(vector: Vector) -> tuple[Any, Any]:
            points = scattered(equation)
            at_start = np.where(np.arange(3) == 2, equation.domain.low, points)
            first = equation.terms.source(at_start, vector)
            return equation.terms.source(points, vector), first.at[1].set(0)

        return has_form(equation, form) and always_equal(equation, steady_forcing)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        *modes, self.steps = effort.counts
        # No nodes are added against aliasing, since what is aliased is as small as the tail.
        self.lines = [
            Waves(axis, 8 * (count // 8 + 1), count | 1)
            for axis, count in zip(equation.axes, modes, strict=False)
        ]

    @property
    def bytes_per_instance(self) -> float:
        return np.inf  # One instance fills a matrix product, and a batch only spills the cache.

    def compute(self, state: Any, vector: Vector) -> Outcome:
        equation, (x, y), cast = self.equation, self.lines, self.cast
        nodes, time = [x.nodes, y.nodes], equation.axes[2]
        dt = time.length / self.steps
        squares = np.add.outer(x.wavenumbers**2, y.wavenumbers**2)
        to_psi = cast(1 / np.where(squares > 0, squares, np.inf))
        strain = cast(np.subtract.outer(x.wavenumbers**2, y.wavenumbers**2))
        x_slopes, y_slopes = (line.reader(line.nodes, derivative=1) for line in (x, y))
        x_modes, y_modes = cast(x.analysis), cast(y.analysis.T)
        # Each pair takes psi to u and v, or takes u v and u^2 - v^2 back to the modes.
        x_out = cast(np.vstack([x.synthesis, -x_slopes]))
        y_out = cast(np.stack([y_slopes.T, y.synthesis.T]))
        x_back = cast(np.stack([x.analysis, x.analysis @ x_slopes @ x.analysis]))
        y_back = cast(np.stack([y.analysis.T, (y.analysis @ y_slopes @ y.analysis).T]))
        source = equation.terms.source_over([*nodes, np.array([time.low])], vector)[0, ..., 0]
        forcing = x_modes @ cast(source) @ y_modes

        def rate(w: jax.Array) -> Any:
            u, v = (x_out @ (to_psi * w)).reshape(2, len(x.nodes), -1) @ y_out
            shear, stretch = x_back @ (jnp.stack([u * v, u * u - v * v]) @ y_back)
            return forcing + strain * shear + stretch

        decay = cast(-diffusivity(equation, vector) * dt * squares)
        rows = RUNGE_KUTTA[self.effort.order]
        times = [0.0, *map(sum, rows)]
        kept = [jnp.exp(decay * part) for part in times]
        regained = [dt / each for each in kept]

        def step(w: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            stage, rates = w, []
            for number, row in enumerate(rows):
                rates.append(regained[number] * rate(stage))
                moved = sum(weight * one for weight, one in zip(row, rates, strict=True) if weight)
                stage = kept[number + 1] * (w + moved)
            return stage, stage

        start = x_modes @ cast(initial_values(equation, 0, nodes, vector)) @ y_modes
        history = jnp.concatenate([start[None], jax.lax.scan(step, start, length=self.steps)[1]])
        some = history[:: -max(1, self.steps // 5)]
        tail = jnp.maximum(share(some[:, -2:], some, jnp), share(some[..., -2:], some, jnp))
        # With a mean, no periodic psi exists.
        tail += share(some[:, 0, 0], some, jnp)
        return Outcome(jnp.moveaxis(history, 0, -1)[..., None], tail)

    def reader(self, number: int, coordinates: Any, xp: Any) -> Any:
        if number == 2:
            return history_reader(self.equation.axes[2], self.steps, coordinates, xp)
        return self.lines[number].reader(coordinates, xp)
