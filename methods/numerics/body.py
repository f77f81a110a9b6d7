"""The network body (Wong et al., equation 4), with its derivatives carried in the same pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Annotated, Any, Literal, TypeAlias

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError
from pipbench.methods.contract.settings import setting
from pipbench.methods.numerics.activations import ACTIVATIONS
from pipbench.methods.numerics.warp import Warp
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Array

Weights: TypeAlias = Any
BodyJet: TypeAlias = dict[str, Annotated[jax.Array, "features points"]]
Features: TypeAlias = Callable[[Array, Sequence[str]], BodyJet]
"""Maps (m, d) points and names of derivatives to arrays of shape (features, m)."""


@dataclass(frozen=True, kw_only=True)
class BodySettings:
    widths: tuple[int, ...] = setting(
        (384, 64), 1, 1e6, help="Units in each hidden layer", search=2
    )
    frequency: float = setting(2.0, 1e-3, 1e3, help="F: the first layer is multiplied by F pi")
    spread: tuple[float, ...] = setting(
        (2.0,),
        1e-4,
        1e3,
        help="First-layer weights start on +-spread (a quarter beyond two axes); one, or per axis",
        search=4,
    )
    gain: float = setting(0.5, 1e-4, 100, help="Scale of the later layers' Glorot initialisation")
    activation: Literal["sine", "tanh"] = setting("sine", help="sine or tanh")


def per_axis(name: str, values: Sequence[Any], equation: Equation) -> tuple[Any, ...]:
    count = len(equation.axes)
    if len(values) not in (1, count):
        letters = ", ".join(equation.domain.letters)
        raise InputError(f"Setting {name!r} takes one value, or one for each axis ({letters}).")
    return tuple(values) * (count // len(values))


class Body(nn.Module):
    """Hidden layers over inputs scaled to [-1, 1]. The first inputs are the axes in `letters`.

    Arrays are (units, points): XLA forms the Gram matrix twice as fast from that layout.
    """

    letters: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    spread: tuple[float, ...]
    settings: BodySettings
    concatenate: bool = True
    warps: tuple[Warp, ...] = ()
    """One for each axis, or none."""

    @classmethod
    def over(cls, equation: Equation, settings: BodySettings, concatenate: bool = True) -> "Body":
        domain, spread = equation.domain, per_axis("spread", settings.spread, equation)
        if len(spread) > 2:  # The features needed to fill a box of frequencies grow as its volume.
            spread = tuple(limit / 4 for limit in spread)
        return cls(
            domain.letters, tuple(domain.low), tuple(domain.high), spread, settings, concatenate
        )

    @property
    def size(self) -> int:
        return sum(self.settings.widths) if self.concatenate else self.settings.widths[-1]

    @nn.nowrap
    def initial(self, key: jax.Array) -> Weights:
        return jax.jit(self.init)(key, np.zeros((1, len(self.low))))

    @nn.nowrap
    def features(self, weights: Weights) -> Features:
        return partial(self.apply, weights)  # type: ignore[return-value]

    @nn.compact
    def __call__(self, inputs: Array, derivatives: Sequence[str] = ("",)) -> BodyJet:
        """Computes in the precision of `inputs`."""
        dtype = inputs.dtype
        names = {part for name in derivatives for part in _parts(name)}
        low, high = np.array(self.low, dtype), np.array(self.high, dtype)
        scaled = jnp.asarray((2 * inputs - (low + high)[None]) / (high - low)[None]).T
        hidden, stretch = {"": scaled}, np.diag(2 / (high - low))[..., None]
        for axis, letter in enumerate(self.letters):
            if self.warps:
                orders = max(name.count(letter) for name in names)
                value, *slopes = self.warps[axis].derivatives(scaled[axis], orders)
                hidden[""] = hidden[""].at[axis].set(value)
                for order, slope in enumerate(slopes, start=1):
                    hidden[letter * order] = stretch[axis] ** order * slope[None]
            elif letter in names:
                hidden[letter] = jnp.asarray(stretch[axis])

        layers = []
        for depth, width in enumerate(self.settings.widths):
            fan_in = len(hidden[""])
            glorot = self.settings.gain * math.sqrt(6 / (fan_in + width))
            limit = np.array(self.spread) if depth == 0 else glorot
            kernel = self.param(f"kernel{depth}", partial(_uniform, limit), (width, fan_in))
            bias = self.param(f"bias{depth}", partial(_uniform, 1.0), (width, 1))
            # Frequency annealing: the first layer starts fast, and training may slow it down.
            factor = self.settings.frequency * math.pi if depth == 0 else 1.0
            kernel, bias = (factor * kernel).astype(dtype), (factor * bias).astype(dtype)
            z = {name: _product(kernel, value) for name, value in hidden.items()}
            hidden = _activate(self.settings.activation, z | {"": z[""] + bias}, names)
            layers.append(hidden)
        kept = layers if self.concatenate else layers[-1:]
        return {name: jnp.concatenate([layer[name] for layer in kept]) for name in derivatives}


def _uniform(limit: Any, key: jax.Array, shape: tuple[int, int]) -> jax.Array:
    return jnp.asarray(
        np.reshape(limit, (1, -1)) * jax.random.uniform(key, shape, jnp.float64, -1, 1)
    )


def _product(kernel: jax.Array, inputs: jax.Array) -> jax.Array:
    if len(inputs) > 3:
        return kernel @ inputs
    # So few terms are cheaper fused into the activation than as a matrix product.
    return jnp.asarray(sum(kernel[:, i, None] * row[None] for i, row in enumerate(inputs)))


def _activate(activation: str, z: BodyJet, names: set[str]) -> BodyJet:
    """Faa di Bruno's formula. A derivative that is missing from `z` is zero."""
    slopes = ACTIVATIONS[activation](z[""], max(map(len, names)))
    return {
        name: jnp.asarray(
            sum(
                math.prod((z[block] for block in blocks), start=slopes[len(blocks)])
                for blocks in _partitions(name)
                if all(block in z for block in blocks)
            )
        )
        for name in sorted(names)
    }


def _parts(name: str) -> set[str]:
    """The derivatives that one is built from: "xxt" needs "", "x", "t", "xx", "xt" and itself."""
    return {"".join(part) for size in range(len(name) + 1) for part in combinations(name, size)}


def _partitions(name: str) -> Iterator[list[str]]:
    if not name:
        yield []
        return
    for blocks in _partitions(name[1:]):
        yield [name[0], *blocks]
        for i, block in enumerate(blocks):
            yield [*blocks[:i], name[0] + block, *blocks[i + 1 :]]
