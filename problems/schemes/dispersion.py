"""The cubic Schroedinger equation, i h_t + d h_xx + g |h|^2 h = 0, periodic in x, as h = u + i v.

Splitting of a high order (Blanes and Moan, 2002), whose parts are both exact: a turn of each
node's phase, and a unitary matrix. An even solution is kept on half of the axis, with its nodes
drawn towards the middle, where a pulse focuses. It is unsuitable beyond a few hundred nodes.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import eigh

from pipbench.problems.geometry.domain import Axis
from pipbench.problems.schemes.bases import Waves, history_reader, share
from pipbench.problems.schemes.recognition import (
    always_equal,
    has_form,
    has_no_source,
    initial_faces,
    initial_values,
    left_side,
    over_probes,
)
from pipbench.problems.schemes.scheme import Effort, Outcome, TensorScheme
from pipbench.problems.schemes.trigonometry import sincos
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Jet, Points, Vector

FOCUS = 2.2
"""Against even nodes, they are this many times closer in the middle, and further at the ends."""


def _mirrored(first: list[float], has_middle: bool) -> list[float]:
    """Symmetric shares that add up to one."""
    rest = 1 - 2 * sum(first)
    return [*first, *([rest] if has_middle else [rest / 2] * 2), *first[::-1]]


# For each order, the shares of a step for the turns, and for the matrices between them.
SPLITTINGS = {
    2: ([0.5, 0.5], [1.0]),
    4: (
        _mirrored([0.0829844064174052, 0.396309801498368, -0.0390563049223486], True),
        _mirrored([0.245298957184271, 0.604872665711080], False),
    ),
    6: (
        _mirrored(
            [
                *(0.0414649985182624, 0.198128671918067, -0.0400061921041533),
                *(0.0752539843015807, -0.0115113874206879),
            ],
            False,
        ),
        _mirrored(
            [
                *(0.123229775946271, 0.290553797799558, -0.127049212625417),
                *(-0.246331761062075, 0.357208872795928),
            ],
            True,
        ),
    ),
}


def _constants(equation: Equation, vector: Vector) -> tuple[Any, Any]:
    """d and g."""
    names = (equation.axes[0].name * 2, "")
    return tuple(left_side(equation, vector, {(1, name): 1.0})[0] for name in names)


def _is_even(equation: Equation) -> bool:
    space = equation.axes[0]
    x = np.random.RandomState(0).uniform(space.low, space.high, 32)

    def both_ways(vector: Vector) -> tuple[Any, Any]:
        here, there = (
            jnp.stack([initial_values(equation, number, [nodes], vector) for number in (0, 1)])
            for nodes in (x, space.low + space.high - x)
        )
        return here, there

    return always_equal(equation, both_ways)


class DispersionScheme(TensorScheme):
    LADDER = tuple(
        Effort(counts, order=6)
        for counts in ((112, 80), (160, 160), (224, 280), (352, 640), (512, 1400))
    )

    @staticmethod
    def fits(equation: Equation) -> bool:
        x = equation.axes[0].name
        if list(equation.scored_numbers) != [0, 1] or len(equation.unknowns) != 2:
            return False
        if set(equation.derivatives) != {"", "t", x + x} or len(equation.faces) != 6:
            return False
        if len(initial_faces(equation) or {}) != 2:
            return False

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            d, g = _constants(equation, vector)
            real, imaginary = d * jet[x + x] + g * jnp.sum(jet[""] ** 2, 0)[None] * jet[""]
            return jet["t"][0] + imaginary, jet["t"][1] - real

        return has_form(equation, form) and has_no_source(equation)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        (self.space, self.time), (points, self.steps) = equation.axes, effort.counts
        is_even = _is_even(equation)
        self.focus = FOCUS if is_even else 1.0
        # An odd count has no mode without a slope, and its middle falls between two nodes.
        self.waves = waves = Waves(Axis("a", -np.pi, np.pi, 2), points | 1)
        numbers = np.arange(len(waves.nodes))
        own = np.minimum(numbers, len(numbers) - numbers) if is_even else numbers
        unfolding = np.eye(own.max() + 1)[own]
        self.analysis = waves.analysis @ unfolding

        half = waves.nodes / 2
        scale = self.space.length / (2 * np.pi)
        warped = 2 * np.arctan2(np.sin(half), self.focus * np.cos(half))
        self.nodes = (self.space.low + scale * (warped + np.pi))[: own.max() + 1]
        stretch = scale * self.focus / (np.sin(half) ** 2 + (self.focus * np.cos(half)) ** 2)
        slope, masses = waves.reader(waves.nodes, derivative=1) @ self.analysis, stretch @ unfolding
        self.rates, self.modes = eigh(slope.T / stretch @ slope, np.diag(masses))
        self.to_modes = self.modes.T * masses
        found = over_probes(equation, lambda vector: _constants(equation, vector)[0])
        self.fixed_dispersion = found[0] if (found == found[0]).all() else None

    @property
    def bytes_per_instance(self) -> float:
        fixed = self.fixed_dispersion is not None
        return 8.0 * self.steps * len(self.nodes) if fixed else np.inf

    def _propagator(self, dispersion: Any, dt: float) -> Any:
        """For a row of the real parts and then the imaginary ones."""
        xp = jnp if self.fixed_dispersion is None else np
        angles = dispersion * dt * self.rates
        cosine, sine = ((self.modes * f(angles)[None] @ self.to_modes).T for f in (xp.cos, xp.sin))
        return self.cast(xp.block([[cosine, -sine], [sine, cosine]]))

    def compute(self, state: Any, vector: Vector) -> Outcome:
        dispersion, strength = _constants(self.equation, vector)
        dispersion = dispersion if self.fixed_dispersion is None else self.fixed_dispersion
        dt, (turns, drifts) = self.time.length / self.steps, SPLITTINGS[self.effort.order]
        matrices = {part: self._propagator(dispersion, part * dt) for part in drifts}
        count, rate = len(self.nodes), self.cast(strength * dt)

        def turned(h: jax.Array, part: float) -> jax.Array:
            u, v = h[:count], h[count:]
            sine, cosine = sincos(part * rate * (u * u + v * v))
            return jnp.concatenate([cosine * u - sine * v, sine * u + cosine * v])

        def step(h: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            """From just before the last turn of the step before, which joins this one's first."""
            for turn, drift in zip([2 * turns[0], *turns[1:-1]], drifts, strict=True):
                h = turned(h, turn) @ matrices[drift]
            return h, h

        parts = [initial_values(self.equation, n, [self.nodes], vector) for n in (0, 1)]
        start = self.cast(jnp.concatenate(parts))
        later = jax.lax.scan(step, turned(start, -turns[0]), length=self.steps)[1]
        history = jnp.vstack([start, jax.vmap(lambda h: turned(h, turns[0]))(later)])
        rows = history.reshape(-1, count)
        tail = share(rows @ self.cast(self.analysis[-4:].T), rows, jnp)
        return Outcome(history.reshape(-1, 2, count).transpose(2, 0, 1), tail)

    def reader(self, number: int, coordinates: Any, xp: Any) -> Any:
        if number == 1:
            return history_reader(self.time, self.steps, coordinates, xp)
        half = np.pi * ((coordinates - self.space.low) / self.space.length - 0.5)
        angles = 2 * xp.arctan2(self.focus * xp.sin(half), xp.cos(half))
        return self.waves.reader(angles, xp) @ self.analysis
