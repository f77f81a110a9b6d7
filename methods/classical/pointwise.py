"""The statement as NumPy functions of any number of points, compiled for a few sizes of block."""

from collections.abc import Callable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.faces import Sites
from pipbench.problems.statement.symbols import Floats
from pipbench.problems.statement.terms import derivatives_in

BLOCKS = (16, 512, 8192)

Jets = Annotated[Floats, "derivatives unknowns points"]
Coordinates = Annotated[Floats, "axes points"]


class Pointwise:
    """Every array has the points last. `strength` multiplies the nonlinear part."""

    def __init__(self, equation: Equation) -> None:
        self.equation, terms = equation, equation.terms
        self.names = names = equation.derivatives
        self.face_names = derivatives_in({r for f in equation.faces for r in terms.face_reads(f)})

        def residual(vector: Any, strength: Any, jets: Any, at: Any) -> jax.Array:
            jet = dict(zip(names, jets, strict=True))
            nonlinear: jax.Array = strength * terms.nonlinear(jet, at.T, vector)
            return terms.linear(jet, at.T, vector) + nonlinear - terms.source(at.T, vector)

        def partials(vector: Any, strength: Any, jets: Any, at: Any) -> jax.Array:
            def along(change: jax.Array) -> jax.Array:
                everywhere = jnp.broadcast_to(change[..., None], jets.shape)
                return jnp.asarray(
                    jax.jvp(lambda j: residual(vector, strength, j, at), [jets], [everywhere])[1]
                )

            changes = jnp.eye(len(names) * terms.count).reshape(-1, len(names), terms.count)
            return jax.vmap(along)(changes).reshape(len(names), terms.count, terms.count, -1)

        def faces(vector: Any, at: Any, normals: Any) -> jax.Array:
            each, zero = [], jnp.zeros((terms.count, at.shape[1]))
            for face in equation.faces:
                found = terms.face_coefficients(face, Sites(at.T, normals.T), vector)
                target = terms.target(face, at.T, vector)[None]
                each.append(jnp.vstack([*(found.get(n, zero) for n in self.face_names), target]))
            return jnp.stack(each)

        self._residual, self._partials = jax.jit(residual), jax.jit(partials)
        self._faces = jax.jit(faces)

    def compile(self) -> None:
        vector, domain = self.equation.space.high, self.equation.domain
        for size in BLOCKS:
            at = np.repeat(domain.grid[:1].T, size, axis=1)
            jets = np.ones((len(self.names), len(self.equation.unknowns), size))
            self.residual(vector, 1.0, jets, at)
            self.partials(vector, 1.0, jets, at)
            self.faces(vector, at, at)

    def residual(
        self, vector: Floats, strength: float, jets: Jets, at: Coordinates
    ) -> Annotated[Floats, "equations points"]:
        return _in_blocks(self._residual, (vector, np.float64(strength)), jets, at)

    def partials(
        self, vector: Floats, strength: float, jets: Jets, at: Coordinates
    ) -> Annotated[Floats, "derivatives unknowns equations points"]:
        return _in_blocks(self._partials, (vector, np.float64(strength)), jets, at)

    def faces(
        self, vector: Floats, at: Coordinates, normals: Coordinates
    ) -> Annotated[Floats, "faces face_names*unknowns+1 points"]:
        """Every face's coefficients, and last its target, as if each point lay on it."""
        return _in_blocks(self._faces, (vector,), at, normals)

    def target(self, number: int, vector: Floats, points: Floats) -> Annotated[Floats, "points"]:
        """That of one face, at points of shape (n, axes)."""
        return np.asarray(self.faces(vector, points.T, points.T)[number, -1])


def _in_blocks(function: Callable[..., Any], shared: tuple[Any, ...], *arrays: Floats) -> Floats:
    count = arrays[0].shape[-1]
    size = next((size for size in BLOCKS if count <= 3 * size), BLOCKS[-1])
    rows = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    parts = [function(*shared, *(array.take(own, axis=-1) for array in arrays)) for own in rows]
    return np.concatenate(parts, axis=-1)[..., :count]
