"""-k lap u + N(u) = f between two circles, with u = 0 on the outer and a Robin condition inside.

A Moebius map makes the circles concentric, and its logarithm makes the region a periodic strip,
on which the Laplacian is diagonalised: one spectral element across, Fourier modes around. The
Robin condition is diagonal in the strip's Steklov modes, whatever its coefficient, so nothing is
factored for an instance. N is iterated on, with Anderson's acceleration.
"""

from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import eigh

from pipbench.problems.geometry.domain import Axis
from pipbench.problems.geometry.shapes import Disc
from pipbench.problems.schemes.acceleration import accelerated
from pipbench.problems.schemes.bases import Polynomials, Waves, share
from pipbench.problems.schemes.recognition import always_equal, diffusivity, has_form, is_zero
from pipbench.problems.schemes.scheme import Effort, Outcome, Scheme
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Face, Sites
from pipbench.problems.statement.symbols import Jet, Points, Vector

MOST_STEPS, MEMORY = 120, 8


def _robin(equation: Equation, face: Face, vector: Vector) -> tuple[jax.Array, jax.Array]:
    """The factors of u_n and of u in the hole's condition."""
    one = Sites(equation.domain.grid[:1], np.array([[1.0, 0.0]]))
    found = equation.terms.face_coefficients(face, one, vector)
    nothing = jnp.zeros((1, 1))
    return found.get(equation.axes[0].name, nothing)[0, 0], found.get("", nothing)[0, 0]


def _faces(equation: Equation) -> tuple[Face, Face] | None:
    """The rim's condition and the hole's, if the region is a disc with a round hole inside it."""
    shapes = equation.region.shapes if equation.region and equation.region.outer else []
    discs = [shape for shape in shapes if isinstance(shape, Disc)]
    by_name = {face.boundary: face for face in equation.faces}
    if not len(shapes) == len(discs) == len(by_name) == len(equation.faces) == 2:
        return None
    rim, hole = discs
    gap = rim.radius - hole.radius - np.hypot(*np.subtract(rim.centre, hole.centre))
    if gap <= 0 or by_name.keys() != {rim.name, hole.name}:
        return None
    return by_name[rim.name], by_name[hole.name]


class AnnulusScheme(Scheme):
    LADDER = tuple(Effort((count, 4 * count)) for count in (20, 28, 40, 56, 80))

    @staticmethod
    def fits(equation: Equation) -> bool:
        if equation.is_system or len(equation.axes) != 2 or not (faces := _faces(equation)):
            return False
        (x, y), terms, (rim, hole) = tuple(equation.domain.letters), equation.terms, faces
        is_pointwise = set(equation.nonlinear_derivatives) <= {""}
        if set(equation.linear_derivatives) != {x + x, y + y} or not is_pointwise:
            return False
        reads = {name for _, name in terms.face_reads(hole)}
        if rim.derivative != "" or not is_zero(equation, rim) or not {x, y} <= reads <= {x, y, ""}:
            return False
        sites = hole.sites(equation.domain, equation.domain.grid)
        values, *slopes = np.random.RandomState(0).randn(3, 1, len(sites.points))

        def form(jet: Jet, points: Points, vector: Vector) -> Any:
            diffusion = diffusivity(equation, vector) * (jet[x + x] + jet[y + y])
            return terms.nonlinear(jet, points, vector) - diffusion

        def on_hole(vector: Vector) -> tuple[Any, Any]:
            flux, exchange = _robin(equation, hole, vector)
            jet = dict(zip(("", x, y), map(jnp.asarray, (values, *slopes)), strict=True))
            normal = (np.vstack(slopes) * sites.normals.T).sum(axis=0)
            return terms.condition(hole, jet, sites, vector), flux * normal + exchange * values[0]

        return has_form(equation, form) and always_equal(equation, on_hole)

    def __init__(self, equation: Equation, effort: Effort) -> None:
        super().__init__(equation, effort)
        assert equation.region
        faces = _faces(equation)
        assert faces
        rim, hole = (shape for shape in equation.region.shapes if isinstance(shape, Disc))
        self.face, self.centre, self.radius = faces[1], complex(*rim.centre), rim.radius
        # The pole is the point whose mirror images in the two circles coincide.
        offset, small = (complex(*hole.centre) - self.centre) / rim.radius, hole.radius / rim.radius
        spread = 1 + abs(offset) ** 2 - small**2
        self.pole = 2 * offset / (spread + np.sqrt(spread**2 - 4 * abs(offset) ** 2))
        depth = np.log(abs(self._concentric(complex(*hole.centre) + hole.radius)))
        self.across = Polynomials.lobatto(Axis("s", depth, 0, 2), effort.counts[0])
        self.around = Waves(Axis("a", -np.pi, np.pi, 2), effort.counts[1])

        circles = np.exp(np.add.outer(self.across.nodes[:-1], 1j * self.around.nodes))
        below = 1 + np.conj(self.pole) * circles
        places = (self.centre + self.radius * (circles + self.pole) / below).ravel()
        self.points = np.stack([places.real, places.imag], axis=1)
        stretch = self.radius * (1 - abs(self.pole) ** 2) * np.abs(circles / below**2)
        self.areas = self.cast(self.across.weights[:-1, None] * stretch**2)
        self.lengths = stretch[0]

        rates, radial = eigh(self.across.stiffness[:-1, :-1], np.diag(self.across.weights[:-1]))
        waves = self.around.synthesis / np.linalg.norm(self.around.synthesis, axis=0)
        gains = 1 / np.add.outer(rates, self.around.wavenumbers**2)
        # A flux through the hole raises the values on it by `responses`, in each Steklov mode.
        to_values = waves * (radial[0] ** 2 @ gains) @ waves.T
        root = np.sqrt(self.lengths)
        responses, steklov = eigh(root[:, None] * to_values * root)
        self.radial, self.waves, self.gains = map(self.cast, (radial, waves, gains))
        self.responses = self.cast(responses)
        self.steklov = self.cast(waves.T * root @ steklov)

    def _concentric(self, places: Any) -> Any:
        unit = (places - self.centre) / self.radius
        return (unit - self.pole) / (1 - np.conj(self.pole) * unit)

    def compute(self, state: Any, vector: Vector) -> Outcome:
        equation, shape = self.equation, self.areas.shape
        flux, exchange = _robin(equation, self.face, vector)
        biot = self.cast(exchange / flux)
        areas = self.areas / self.cast(diffusivity(equation, vector))
        relief = biot / (1 + biot * self.responses)

        def inverse(load: jax.Array) -> Any:
            insulated = self.gains * (self.radial.T @ load @ self.waves)
            lost = self.steklov @ (relief * (self.radial[0] @ insulated @ self.steklov))
            in_modes = insulated - self.gains * self.radial[:1].T * lost[None]
            return self.radial @ in_modes @ self.waves.T

        def correction(u: jax.Array) -> Any:
            term = equation.terms.nonlinear({"": u.reshape(1, -1)}, self.points, vector)
            return inverse(load - areas * self.cast(term).reshape(shape)) - u

        inflow = equation.terms.target(self.face, self.points[: shape[1]], vector) / flux
        load = areas * self.cast(equation.terms.source(self.points, vector)).reshape(shape)
        load = load.at[0].add(self.cast(inflow * self.lengths))
        u, settled = inverse(load), jnp.array(True)
        if equation.nonlinear:
            u, settled = accelerated(
                correction, u, self.effort.tolerance, memory=MEMORY, most_steps=MOST_STEPS
            )
        amounts = u @ self.cast(self.around.analysis.T)
        radial_tail = self.cast(self.across.analysis[-2:, :-1]) @ u
        tail = jnp.maximum(share(amounts[:, -3:], u, jnp), share(radial_tail, u, jnp))
        return Outcome(amounts, tail, settled)

    def _readers(self, points: Points, xp: Any) -> tuple[Any, Any]:
        strip = xp.log(self._concentric(points[:, 0] + 1j * points[:, 1]))
        return self.across.reader(strip.real, xp)[:, :-1].T, self.around.reader(strip.imag, xp).T

    @cached_property
    def _grid_readers(self) -> list[Any]:
        readers = self._readers(self.equation.domain.grid, np)
        return [self.cast(np.ascontiguousarray(reader)) for reader in readers]

    def at(self, solution: Any, points: Points, xp: Any = jnp) -> Any:
        across, around = self._readers(points, xp)
        return (across * (solution @ around)).sum(axis=0)[:, None]

    def on_grid(self, solution: Any) -> jax.Array:
        across, around = self._grid_readers
        return jnp.sum(across * (solution @ around), axis=0)
