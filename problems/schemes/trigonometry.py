"""A sine and cosine that vectorise."""

import math
from typing import Any

import jax
import jax.numpy as jnp

# For each precision: pi in three parts, the first two short enough that their products with a
# whole number of half-turns are exact, and the Taylor terms that reach rounding error at pi / 2.
_PI_PARTS = {
    8: (3.1415926218032837, 3.1786509424591713e-08, 1.2246467991473532e-16),
    4: (3.140625, 9.67502593994140625e-4, 1.509957990978376e-7),
}
_TERMS = {8: 11, 4: 7}


@jax.custom_jvp
def sincos(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Sine and cosine to rounding error, for |x| up to 1e7 (1e4 in float32).

    On a CPU, XLA's own sine is a scalar library call; polynomials vectorise, and are about
    twenty times faster.
    """
    half_turns = jnp.round(x * (1 / math.pi))
    r = x
    for part in _PI_PARTS[x.dtype.itemsize]:
        r = r - half_turns * part
    sign = 1 - 2 * (half_turns - 2 * jnp.floor(half_turns / 2))
    sine: Any = 0.0
    cosine: Any = 0.0
    for j in reversed(range(_TERMS[x.dtype.itemsize])):
        sine = sine * (r * r) + (-1) ** j / math.factorial(2 * j + 1)
        cosine = cosine * (r * r) + (-1) ** j / math.factorial(2 * j)
    return sign * r * sine, sign * cosine


@sincos.defjvp
def _sincos_jvp(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> Any:
    sine, cosine = sincos(primals[0])
    return (sine, cosine), (cosine * tangents[0], -sine * tangents[0])
