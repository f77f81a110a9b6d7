"""Where the adaptive solver starts: an initial state, or a guess for Newton's method."""

from functools import partial
from typing import Annotated

import numpy as np

from pipbench.methods.classical.discrete import Discrete
from pipbench.methods.classical.space import Weights
from pipbench.problems.statement.equation import Perturbation
from pipbench.problems.statement.symbols import Floats


def initial_state(discrete: Discrete) -> Annotated[Floats, "time_orders weights"]:
    space = discrete.space
    start = np.zeros((discrete.time_orders, space.size))
    for number, face in enumerate(space.equation.faces):
        if space.across in face.pins and (order := len(str(face.derivative))) < len(start):
            target = partial(discrete.pointwise.target, number, discrete.vector)
            space.part(start[order], face.unknown)[:] = space.fitted(face.unknown, target)
    return start


def first_guess(discrete: Discrete) -> Weights:
    """Each unknown is constant: the middle of its interval, or the mean of its given values."""
    space, term = discrete.space, discrete.space.equation.nonlinear
    guess = np.zeros(space.size)
    if isinstance(term, Perturbation):
        return guess + sum(term.interval) / 2
    given: dict[int, list[float]] = {}
    for number, (face, at) in enumerate(zip(space.faces, space.sites, strict=True)):
        if term and face.derivative == "" and face.opposite is None:
            mean = discrete.pointwise.target(number, discrete.vector, at.points).mean()
            given.setdefault(face.unknown, []).append(mean)
    for unknown, means in given.items():
        space.part(guess, unknown)[:] = np.mean(means)
    return guess
