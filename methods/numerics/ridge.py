"""The ridge problem (ridge I + X'X) w = X'y (Wong et al., equation 3), and its gradient.

`rows` is X transposed: (unknowns, equations). Cholesky is several times faster; QR does not
square the condition number, and gains three to four digits where the features allow them. A GPU
is slow at Householder's reflections, so there QR is made of Cholesky factors and matrix products.
"""

import sys
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax.lax import platform_dependent, stop_gradient
from jax.scipy.linalg import solve_triangular

Factorisation: TypeAlias = Literal["qr", "cholesky"]

SHIFTED_PASSES = 2
"""Each lowers the condition number by about 1e6, and a plain pass can finish from 1e7."""


class Factor(NamedTuple):
    """L L' = ridge I + X'X, and `projector` = L^-1 X'. Then w = L'^-1 (projector y)."""

    lower: jax.Array
    projector: jax.Array


def factorise(rows: jax.Array, ridge: Any, kind: Factorisation) -> Factor:
    """For an X that will meet many right-hand sides."""
    rows, ridge = stop_gradient((rows, ridge))
    if kind == "cholesky":
        lower = _cholesky(rows, ridge)
        return Factor(lower, forward(lower, rows))
    lower, orthonormal = platform_dependent(
        _stacked(rows, ridge), cpu=_householder_qr, default=cholesky_qr
    )
    return Factor(lower, orthonormal[:, : rows.shape[1]])


def triangle(rows: jax.Array) -> jax.Array:
    """L with L L' = rows rows', to the accuracy of QR."""
    lower: jax.Array = platform_dependent(
        rows,
        cpu=lambda rows: jnp.linalg.qr(rows.T, mode="r").T,
        default=lambda rows: cholesky_qr(rows).lower,
    )
    return lower


def cholesky_qr(rows: jax.Array) -> Factor:
    """Shifted Cholesky QR (Fukaya et al., SIAM J. Sci. Comput. 42, 2020), with a second shift."""

    def one_pass(number: jax.Array, so_far: Factor) -> Factor:
        step = _cholesky(so_far.projector, 0.0, number < SHIFTED_PASSES)
        return Factor(so_far.lower @ step, forward(step, so_far.projector))

    start = Factor(jnp.eye(len(rows), dtype=rows.dtype), rows)
    return Factor(*jax.lax.fori_loop(0, SHIFTED_PASSES + 1, one_pass, start))


def _householder_qr(rows: jax.Array) -> Factor:
    q, r = jnp.linalg.qr(rows.T)
    return Factor(r.T, q.T)


def solve_factored(factor: Factor, rows: jax.Array, right: jax.Array, ridge: Any) -> jax.Array:
    head = backward(factor.lower, factor.projector @ stop_gradient(right))
    return _with_gradient(head, factor.lower, rows, right, ridge)


def solve(rows: jax.Array, right: jax.Array, ridge: Any, kind: Factorisation) -> jax.Array:
    """For an X that is used once."""
    x, y, shift = stop_gradient((rows, right, ridge))
    if kind == "cholesky":
        lower = _cholesky(x, shift)
        projected = forward(lower, x @ y)
    else:  # With y as a last column, R holds Q'y, and Q is never formed.
        n = len(x)
        whole = triangle(jnp.vstack([_stacked(x, shift), jnp.pad(y, (0, n))]))
        lower, projected = whole[:n, :n], whole[n, :n]
    return _with_gradient(backward(lower, projected), lower, rows, right, ridge)


def forward(lower: jax.Array, right: jax.Array) -> jax.Array:
    return solve_triangular(lower, right, lower=True)


def backward(lower: jax.Array, right: jax.Array) -> jax.Array:
    return solve_triangular(lower, right, lower=True, trans="T")


def _stacked(rows: jax.Array, ridge: Any) -> jax.Array:
    return jnp.hstack([rows, jnp.sqrt(ridge) * jnp.eye(len(rows))])


def _cholesky(rows: jax.Array, ridge: Any, has_floor: Any = True) -> jax.Array:
    gram = rows @ rows.T
    # A ridge below the Gram matrix's own rounding error would let the factorisation fail.
    floor = has_floor * sys.float_info.epsilon * jnp.trace(gram)
    shifted = gram + jnp.maximum(ridge, floor) * jnp.eye(len(rows), dtype=gram.dtype)
    return jax.lax.linalg.cholesky(shifted, symmetrize_input=False)


@jax.custom_jvp
def _with_gradient(
    head: jax.Array, lower: jax.Array, rows: jax.Array, right: jax.Array, ridge: Any
) -> jax.Array:
    """`head` itself, differentiable in the problem that it solves."""
    return head


@_with_gradient.defjvp
def _implicit_tangent(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    """Differentiates X'(y - X w) = ridge w. Transposed, this is one adjoint solve with L."""
    head, lower, rows, right, _ = primals
    _, _, d_rows, d_right, d_ridge = tangents
    change = d_rows @ (right - head @ rows) + rows @ (d_right - head @ d_rows) - d_ridge * head
    return head, backward(lower, forward(lower, change))
