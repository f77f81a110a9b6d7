"""The Fourier layer (Li et al., arXiv:2010.08895, equation 4), by matrix products.

Few modes are kept, so a small matrix for each axis is quicker than an FFT, takes any number of
nodes, and pads for free. Fields are (*nodes, batch, channels): the two large products then
contract the first or the last axis, and nothing large is transposed.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.problems.statement.symbols import Floats

Field = Annotated[jax.Array, "*nodes batch channels"]


class Circle(NamedTuple):
    """One axis, as part of a period."""

    places: Floats
    """Of its nodes, as shares of the period."""
    shares: Floats
    """The share of the period that each node stands for."""
    modes: int


class Transform:
    """The first axis keeps the wavenumbers from 0 to `modes` - 1, and the others both signs."""

    def __init__(self, circles: Sequence[Circle]) -> None:
        self.forward, self.inverse, self.shape = [], [], []
        for number, (places, shares, modes) in enumerate(circles):
            wavenumbers = np.arange(1 - modes if number else 0, modes)
            waves = np.exp(2j * np.pi * np.outer(wavenumbers, places))
            forward, inverse = _as_real(waves.conj() * shares), _as_real(waves.T)
            if number == 0:  # The field is real, and a wave stands for its conjugate too.
                forward, inverse = forward[:, :, 0], inverse[0] * np.where(wavenumbers, 2, 1)
            self.forward.append(forward.astype("float32"))
            self.inverse.append(inverse.astype("float32"))
            self.shape.append(len(wavenumbers))

    def convolved(self, field: Field, weights: Annotated[jax.Array, "modes in 2*out"]) -> Field:
        """`weights` has a complex matrix for each mode: its real part, then its imaginary."""
        spectrum = _along_later_axes(self.forward, jnp.tensordot(self.forward[0], field, 1))
        batch, channels = field.shape[-2:]
        parts = jnp.moveaxis(spectrum.reshape(2, -1, batch, channels), 0, 1)
        products = parts.reshape(-1, 2 * batch, channels) @ weights
        (aa, ab), (ba, bb) = (jnp.split(half, 2, axis=2) for half in jnp.split(products, 2, axis=1))
        mixed = jnp.stack([aa - bb, ab + ba]).reshape(2, *self.shape, batch, -1)
        return jnp.tensordot(self.inverse[0], _along_later_axes(self.inverse, mixed), 2)


def _as_real(matrix: np.ndarray) -> Annotated[Floats, "2 rows 2 columns"]:
    """For vectors that hold their real part, then their imaginary."""
    blocks = np.array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
    return blocks.transpose(0, 2, 1, 3)


def _along_later_axes(matrices: Sequence[np.ndarray], parts: jax.Array) -> jax.Array:
    for axis, matrix in enumerate(matrices[1:], start=2):
        parts = jnp.moveaxis(jnp.tensordot(matrix, parts, ((2, 3), (0, axis))), 1, axis)
    return parts
