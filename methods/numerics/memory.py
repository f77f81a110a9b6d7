"""Estimates of a run's peak memory, from which impossible sizes are refused before training."""

from itertools import pairwise

from pipbench.methods.contract.compiled import POINTS_AT_ONCE
from pipbench.methods.numerics.body import BodySettings, per_axis
from pipbench.methods.numerics.collocation import CollocationSettings
from pipbench.problems.statement.equation import Equation


def body_bytes(equation: Equation, settings: BodySettings, points: float) -> float:
    """The weights with their optimiser's state, and a pass with its gradient over `points`."""
    per_axis("spread", settings.spread, equation)
    weights = sum(a * b for a, b in pairwise((len(equation.axes), *settings.widths)))
    evaluated = max(len(equation.domain.grid), POINTS_AT_ONCE)
    return 8.0 * (6 * weights + 4 * sum(settings.widths) * (points + evaluated))


def collocation_bytes(
    equation: Equation, body: BodySettings, collocation: CollocationSettings, kept_solves: int = 1
) -> float:
    """The body with its derivatives, and the rows and factors of `kept_solves` linear solves."""
    points, size = collocation.count(equation), sum(body.widths)
    blocks = len(equation.unknowns) ** 2
    solves = 8.0 * blocks * (kept_solves + 2) * size * (points + 2 * size)
    return body_bytes(equation, body, points * (len(equation.derivatives) + 1)) + solves
