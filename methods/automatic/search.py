"""Grows a layout until the head solves a few labelled instances, or would cost too much.

Cost is counted in operations, not in seconds, so the same labels always give the same layout.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from pipbench.core.errors import InputError, SolveError
from pipbench.core.progress import progress
from pipbench.methods.automatic.estimates import first_layout, unknown_scales
from pipbench.methods.automatic.layout import Layout
from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Learned
from pipbench.methods.numerics.body import BodySettings
from pipbench.methods.numerics.head import HeadSettings
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats
from pipbench.problems.statement.uniqueness import marching_axis

GOAL, GOOD_ENOUGH, UNRESOLVED = 1e-7, 3e-5, 0.05
"""The search ends at the first error. From the second it goes on only while solves are cheap."""
MOST_WORK, CHEAP_WORK, MOST_SEARCH_WORK = 6e10, 2e9, 1.2e12
"""Operations for an instance, and for the whole search. Two cores do some 5e10 in a second."""
MOST_WEIGHTS, MOST_WINDOWS = 2600, 4096
MOST_TRIALS, LABELS_TRIED = 7, 3
STREAMING = 25
"""Reading a number from memory takes as long as this many operations in a matrix product."""

S = TypeVar("S", bound="AutomaticSettings")


@dataclass(frozen=True, kw_only=True)
class AutomaticSettings(BodySettings, HeadSettings):
    """With none of `widths`, `spread` and `points` given, the head picks its own."""

    widths: tuple[int, ...] = setting(
        (0,),
        0,
        1e6,
        help="Units in each hidden layer; it, `spread` or `points` turns off the automatic head",
        search=2,
    )
    spread: tuple[float, ...] = setting(
        (0.0,),
        0,
        1e3,
        help="First-layer weights start on +-spread (a quarter beyond two axes); one, or per axis",
        search=4,
    )
    windows: int = setting(0, 0, MOST_WINDOWS, help="The automatic head's time windows; 0 picks")
    effort: float = setting(
        1.0, 0.01, 100, help="Multiplies the work that the automatic head may take"
    )

    def __post_init__(self) -> None:
        for name, values in (("widths", self.widths), ("spread", self.spread)):
            if any(values) and not all(values):
                raise InputError(f"Setting {name!r} takes positive values, or just 0.")

    @property
    def is_automatic(self) -> bool:
        return not any((*self.widths, *self.spread, *self.points))

    def by_hand(self: S, widths: tuple[int, ...] = BodySettings.widths) -> S:
        """With the general defaults for what was not given."""
        return replace(
            self,
            widths=self.widths if any(self.widths) else widths,
            spread=self.spread if any(self.spread) else BodySettings.spread,
        )


class Trial(NamedTuple):
    learned: Learned
    error: float
    steps: float
    factorisations: float
    """Both for each window."""

    @property
    def layout(self) -> Layout:
        return Layout.of(self.learned["layout"])


def work_of(equation: Equation, layout: Layout, like: Trial | None) -> float:
    """For one instance, if it needs as many steps and factorisations as in that trial."""
    unknowns, inside = len(equation.unknowns), equation.domain.grid_mask.mean()
    weights, rows = unknowns * layout.width, unknowns * inside * math.prod(layout.counts(equation))
    usual = (3.0, 1 / layout.windows) if equation.nonlinear is None else (7.0, 2.0)
    steps, factorisations = (like.steps, like.factorisations) if like else usual
    reading = STREAMING * weights * rows * len(equation.derivatives)
    factoring = 2 * weights**2 * (rows + weights / 6) + reading
    return float(layout.windows * ((2 * steps + 1) * reading + factorisations * factoring))


def hardest_labels(task: Task[Any]) -> tuple[Floats, Floats]:
    """The roughest few, as parameters and flat values."""
    flat = task.labels.reshape(len(task.labels), -1)
    bends = np.diff(task.labels, 2, axis=1).reshape(len(flat), -1)
    order = np.argsort(-np.linalg.norm(bends, axis=1) / np.linalg.norm(flat, axis=1))
    picks = list(dict.fromkeys(order[[0, min(1, len(order) - 1), len(order) // 2]]))
    return task.vectors[picks[:LABELS_TRIED]], flat[picks[:LABELS_TRIED]]


def tried(task: Task[Any], learned: Learned) -> Trial:
    kernel = MarchingKernel(task.equation, task.settings, learned)

    @jax.jit
    def errors(weights: Any, vectors: Any, labels: Any) -> Any:
        state = kernel.state_of(weights)

        def one(pair: Any) -> Any:
            marched = kernel.march(state, pair[0])
            values = kernel.on_grid(state, kernel.unfolded(state, marched.heads))
            error = jnp.linalg.norm(values - pair[1]) / jnp.linalg.norm(pair[1])
            kept = jnp.where(marched.settled & (error < 1), error, 1.0)
            return jnp.stack([kept, marched.steps, marched.factorisations])

        return jax.lax.map(one, (vectors, labels)).mean(axis=0)

    error, *counts = np.asarray(errors(learned["body"], *hardest_labels(task))).tolist()
    trial = Trial(learned, error, *(count / kernel.layout.windows for count in counts))
    return trial._replace(learned=learned | {"work": work_of(task.equation, kernel.layout, trial)})


def search(task: Task[Any]) -> Trial:
    """The best of the layouts that were tried, with an untrained body."""
    trials = list(progress(_trials(task), "Sizing the head", MOST_TRIALS))
    least = min(trial.error for trial in trials)
    if least >= 1:
        raise SolveError("No head that was tried solves any labelled instance; raise `effort`.")
    return next(trial for trial in trials if trial.error <= 2 * least and trial.error < 1)


def _trials(task: Task[Any]) -> Iterator[Trial]:
    equation, settings = task.equation, task.settings
    labels = task.labels.reshape(len(task.labels), len(equation.domain.grid), -1)
    scales = unknown_scales(equation, labels, task.vectors[0])
    marches = marching_axis(equation) is not None
    if settings.windows > 1 and not marches:
        raise SolveError(
            "Only an equation with initial conditions has windows; set `windows` to 0."
        )

    def fits(layout: Layout, like: Trial | None, most: float = MOST_WORK) -> bool:
        weights = len(equation.unknowns) * layout.width
        small = (
            weights <= MOST_WEIGHTS * settings.effort ** (1 / 3) and layout.windows <= MOST_WINDOWS
        )
        return bool(small and work_of(equation, layout, like) <= most * settings.effort)

    def attempt(layout: Layout) -> Trial:
        body = layout.body(equation).initial(task.key)
        return tried(task, {"layout": layout.as_learned(), "scales": scales, "body": body})

    layout = first_layout(equation, labels)
    layout = layout._replace(windows=settings.windows or layout.windows)
    ways = [
        way
        for way in (False, True)
        if (marches and not settings.windows if way else len(layout.reach) > marches)
    ]
    for _ in range(30):
        if not fits(layout, None, MOST_WORK / 3):
            layout = _grown(layout, ways, marches, 0.9)
    yield (best := attempt(layout))
    spent, failures = 0.0, 0
    for _ in range(MOST_TRIALS - 1):
        if best.error < GOAL or failures >= len(ways) or spent > MOST_SEARCH_WORK * settings.effort:
            return
        most = CHEAP_WORK if best.error < GOOD_ENOUGH else MOST_WORK
        together = best.error > UNRESOLVED
        choices = [
            _grown(best.layout, ways if together else ways[:1], marches, factor)
            for factor in (2.5 if len(layout.reach) == 1 else 1.7, 1.45, 1.2)
        ]
        like = None if together else best
        larger = next((choice for choice in choices if fits(choice, like, most)), None)
        trial = attempt(larger) if larger else None
        if trial:
            spent += (LABELS_TRIED + 2) * work_of(equation, trial.layout, trial)
            yield trial
        if trial is None or not (together or trial.error < best.error / 2):
            ways, failures = [*ways[1:], ways[0]], failures + 1
        else:
            failures = 0
        best = trial if trial and (together or trial.error < best.error / 1.2) else best


def _grown(layout: Layout, ways: list[bool], marches: bool, factor: float) -> Layout:
    """A way is True for more windows, and False for higher frequencies across."""
    across = len(layout.reach) - marches
    reach = [r * factor if False in ways and n < across else r for n, r in enumerate(layout.reach)]
    windows = layout.windows * factor**1.5 if True in ways else layout.windows
    return Layout(tuple(reach), math.ceil(windows) if factor > 1 else max(1, round(windows)))
