"""A physics-informed loss at random points, with every row in the units of its own terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.methods.automatic.window import Units
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.collocation import Collocation, CollocationSettings
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Sites
from pipbench.problems.statement.symbols import Coefficients, Floats, Jet, Vector
from pipbench.problems.statement.terms import derivatives_in

NODES = {1: 2000, 2: 200, 3: 36}
"""Along each axis, of the points that a step draws from."""
TYPICAL_INSTANCES, TYPICAL_POINTS = 16, 128


@dataclass(frozen=True, kw_only=True)
class PhysicsSettings:
    points: int = setting(256, 1, 1e6, help="Collocation points in each step")
    face_points: int = setting(48, 1, 1e6, help="Points for each condition in each step")
    pde_weight: float = setting(
        2.0, 1e-12, 1e12, help="The equation's weight; conditions have 1", search=10
    )


class Drawn(NamedTuple):
    inside: Annotated[jax.Array, "points axes"]
    sites: list[Sites]
    on_faces: Annotated[jax.Array, "points axes"]
    """Every side of every face, in turn."""


class PhysicsLoss:
    def __init__(self, equation: Equation, settings: PhysicsSettings, units: Units) -> None:
        self.equation, self.settings, terms = equation, settings, equation.terms
        dense = CollocationSettings(
            points=(NODES.get(len(equation.axes), 10),), spacing=("uniform",)
        )
        self.pool = Collocation.of(equation, dense)
        reads = set().union(*map(terms.face_reads, equation.faces))
        self.face_derivatives = derivatives_in(reads | {(0, "")})
        self.equation_sizes, self.face_sizes = _sizes(self.pool, units)

    def draw(self, key: jax.Array) -> Drawn:
        settings, faces = self.settings, self.equation.faces
        numbers = jax.random.randint(key, (max(settings.points, settings.face_points),), 0, 2**30)
        inside = _rows(self.pool.points, numbers[: settings.points])
        sites, on_faces = [], [inside[:0]]
        for face, pool in zip(faces, self.pool.sites, strict=True):
            count = len(pool.points)
            rows = (
                numbers[: settings.face_points]
                if count > settings.face_points
                else np.arange(count)
            )
            sites.append(Sites(*(_rows(array, rows) for array in pool)))
            on_faces += [_rows(side, rows) for _, side in face.sides(pool.points)]
        return Drawn(inside, sites, jnp.concatenate(on_faces))

    def wanted(self, drawn: Drawn) -> list[tuple[jax.Array, Sequence[str]]]:
        """The points, and the derivatives there, of the two jets that `misses` takes."""
        return [
            (drawn.inside.astype("float32"), self.equation.derivatives),
            (drawn.on_faces.astype("float32"), self.face_derivatives),
        ]

    def misses(
        self, jets: Sequence[Jet], drawn: Drawn, vector: Vector
    ) -> Annotated[jax.Array, "rows"]:
        """Their squares add up to the mean square of each equation's and each condition's."""
        equation, terms, (inside, on_faces) = self.equation, self.equation.terms, jets
        weights = self.settings.pde_weight / self.equation_sizes / np.sqrt(len(drawn.inside))
        rows, start = [terms.residual(inside, drawn.inside, vector) * weights[:, None]], 0
        for face, sites, size in zip(equation.faces, drawn.sites, self.face_sizes, strict=True):
            count, miss = len(sites.points), -terms.target(face, sites.points, vector)
            for sign in (1, -1) if face.opposite is not None else (1,):
                side = {name: own[:, start : start + count] for name, own in on_faces.items()}
                miss += sign * terms.condition(face, side, sites, vector)
                start += count
            rows.append(miss / (size * np.sqrt(max(count, 1))))
        return jnp.concatenate([own.ravel() for own in rows]).astype("float32")


def _rows(array: Floats, numbers: Any) -> Any:
    return jnp.asarray(array)[numbers % max(len(array), 1)]


def _sizes(pool: Collocation, units: Units) -> tuple[Floats, list[float]]:
    """The typical size of the terms of each equation, and of each condition."""
    equation, terms = pool.equation, pool.equation.terms
    points = pool.points[np.random.RandomState(0).randint(len(pool.points), size=TYPICAL_POINTS)]
    jet = {name: np.tile(units.of(name), (1, len(points))) for name in equation.derivatives}

    def size(coefficients: Coefficients) -> jax.Array:
        squares = [jnp.sum((c * units.of(name)[None]) ** 2, 1) for name, c in coefficients.items()]
        return jnp.sqrt(sum(squares[1:], squares[0]))

    def one(vector: Vector) -> Any:
        pairs = zip(equation.faces, pool.sites, strict=True)
        faces = [terms.face_coefficients(face, sites, vector) for face, sites in pairs]
        on_faces = [size({name: c[None] for name, c in own.items()}) for own in faces]
        return [size(terms.partials(jet, points, vector)), *on_faces]  # type: ignore[arg-type]

    found = jax.jit(jax.vmap(one))(equation.space.sample(TYPICAL_INSTANCES, 0))
    medians = [np.nan_to_num(np.nanmedian(own, axis=(0, 2))) for own in jax.device_get(found)]
    inside, *faces = (np.where(own > 0, own, 1.0) for own in medians)
    return inside, [float(own[0]) for own in faces]
