"""Derivatives of a function that can only be sampled, and only inside its domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import factorial
from typing import Annotated

import numpy as np

from pipbench.problems.geometry.domain import Domain, tensor_points
from pipbench.problems.statement.symbols import Floats

STENCIL = 7
MOST_SHIFT = 6
"""In a region, a stencil moves up to this many steps to lie wholly inside."""


@dataclass(frozen=True)
class Differences:
    """Differentiates the polynomial through a small grid near each point."""

    function: Callable[[Floats], Floats]
    domain: Domain
    steps: Annotated[Floats, "axes"]
    on_grid: bool = False
    """Whether samples must be nodes of the scoring grid."""

    def jet(
        self, points: Floats, names: Sequence[str]
    ) -> dict[str, Annotated[Floats, "components points"]]:
        """NaN where no stencil fits, or where it is too short for a derivative."""
        lengths = self.domain.high - self.domain.low
        sizes = np.minimum(STENCIL, np.floor(lengths / self.steps + 1e-9).astype(int) + 1)
        offsets = tensor_points([np.arange(size, dtype=float) for size in sizes]) * self.steps
        corners, fits = self._corners(points, offsets)
        nodes = (corners[:, None] + offsets).reshape(-1, len(sizes))
        nodes = np.where(np.repeat(fits, len(offsets))[:, None], nodes, self.domain.grid[:1])
        values = self.function(nodes).reshape(len(points), *sizes, -1)
        firsts, jet = (corners - points) / self.steps, {}
        for name in names:
            result = values
            for number, letter in enumerate(self.domain.letters):
                order = name.count(letter)
                weights = _weights(firsts[:, number], sizes[number], order)
                result = np.einsum("pi,pi...->p...", weights / self.steps[number] ** order, result)
            jet[name] = np.where(fits, result.T, np.nan)
        return jet

    def _corners(self, points: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """Each stencil's lowest node, and whether the stencil lies in the domain."""
        domain, span = self.domain, offsets[-1]
        corners = points - span / 2
        if self.on_grid:
            cells = domain.spacing
            corners = domain.low + cells * np.round((corners - domain.low) / cells)
        corners = np.clip(corners, domain.low, domain.high - span)
        fits = np.full(len(points), domain.region is None)
        moves = np.arange(-MOST_SHIFT, MOST_SHIFT + 1.0)
        shifts = tensor_points([moves if n < 2 else np.zeros(1) for n in range(len(span))])
        for shift in shifts[np.argsort(np.linalg.norm(shifts, axis=1))] * self.steps:
            if not len(rows := np.flatnonzero(~fits)):
                break
            nodes = (corners[rows, None] + shift + offsets).reshape(-1, len(span))
            rows = rows[domain.contains(nodes).reshape(len(rows), -1).all(axis=1)]
            corners[rows] += shift
            fits[rows] = True
        return corners, fits


def _weights(firsts: Floats, size: int, order: int) -> Annotated[Floats, "points size"]:
    """For nodes at unit spacing, the first of which is `firsts` from the point."""
    if order >= size:
        return np.full((len(firsts), size), np.nan)
    distances = firsts[:, None] + np.arange(size)
    taylor = np.linalg.inv(distances[..., None] ** np.arange(size))
    return taylor[:, order] * factorial(order)
