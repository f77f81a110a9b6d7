"""Makes a quick solver right or failed, by measuring it against a referee.

At `setup`, both solve a few instances from the ranges. If the quick solver is well within the
tolerance on all of them, it is trusted on any instance in the ranges whose own doubt, such as its
residual, is no larger than those showed to be safe. Every other instance is solved by both.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from pipbench.methods.classical.tailored import Referee, referee_for
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Status
from pipbench.methods.contract.retry import Retrying, retried
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.solver import Solved, Solver
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.symbols import Floats

Quick = Compiled | Retrying
PROBES, FEW_PROBES, MUCH_WORK = 10, 4, 3000
MARGIN = 10
LEAST_DOUBT = 1e-13
COMPARED = "checked against a second solver"


@dataclass(frozen=True, kw_only=True)
class CheckSettings:
    largest_error: float = setting(
        1e-3, 0, 1, help="The bound on an accepted answer's error; 0 uses no second solver"
    )


class Vouched(Solver):
    """Uses the first of `candidates` that earns trust, by staying within `trusted_error`.

    With `fallback`, an untrusted instance is solved by that and only checked by the referee, and
    `advice` says what to change if it fails. Without, the referee's own answer is given.
    """

    def __init__(
        self,
        candidates: Iterable[Quick],
        referee: Referee,
        largest_error: float,
        *,
        trusted_error: float | None = None,
        fallback: Quick | None = None,
        advice: str = "",
    ) -> None:
        self.candidates, self.referee, self.fallback = list(candidates), referee, fallback
        self.largest_error, self.advice = largest_error, advice
        self.trusted_error = trusted_error or largest_error / MARGIN
        self.quick: Quick | None = None
        self.space = referee.equation.space

    def setup(self) -> None:
        self.referee.setup()
        if self.referee.fault or not self.candidates:
            return
        count = FEW_PROBES if self.referee.work > MUCH_WORK else PROBES
        probes = np.vstack([self.space.low, self.space.high, self.space.sample(count - 2, 0)])
        truth = self.referee.solve(probes, None)
        for candidate in self.candidates:
            candidate.setup()
            if (limit := self._safe_doubt(candidate, probes, truth)) is not None:
                self.quick, self.limit = candidate, limit
                break
        tried = self.candidates[: self.candidates.index(candidate) + 1]
        if self.fallback and self.fallback not in tried:
            self.fallback.setup()

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        if self.referee.fault or not (self.quick or self.fallback):
            return self.referee.solve(vectors, points)
        if self.quick is None:
            return self._compared(vectors, points)
        solved, doubts = self.quick.assess(vectors, points)
        in_range = ((vectors >= self.space.low) & (vectors <= self.space.high)).all(axis=1)
        if (is_trusted := in_range & (doubts <= self.limit)).all() and not solved.failures:
            return solved
        untrusted = dict.fromkeys(np.flatnonzero(~is_trusted).tolist(), "") | dict(solved.failures)
        again = self._compared if self.fallback else self.referee.solve
        remark = COMPARED if self.fallback else self.referee.remark
        return retried(
            solved._replace(failures=untrusted), lambda r: again(vectors[[r]], points), remark
        )

    def _safe_doubt(self, candidate: Quick, probes: Floats, truth: Solved) -> float | None:
        answers = [candidate.assess(probe[None], None) for probe in probes]
        rows = [
            n for n, (one, _) in enumerate(answers) if not (one.failures or n in truth.failures)
        ]
        if 2 * len(rows) <= len(probes):
            return None
        errors = _errors(np.concatenate([answers[n][0].values for n in rows]), truth.values[rows])
        doubts = np.maximum([answers[n][1][0] for n in rows], LEAST_DOUBT)
        if not errors.max() <= self.trusted_error:
            return None
        in_proportion = self.trusted_error * np.min(doubts / np.maximum(errors, 1e-11))
        return float(max(2 * doubts.max(), in_proportion))

    def _compared(self, vectors: Floats, points: Floats | None) -> Solved:
        assert self.fallback
        values, failures, remarks = self.fallback.solve(vectors, points)
        failures = dict(failures)
        for row in (row for row in range(len(vectors)) if row not in failures):
            # On the whole grid, since a few points could all lie where u is near zero.
            own = (
                values[[row]]
                if points is None
                else self.fallback.solve(vectors[[row]], None).values
            )
            truth = self.referee.solve(vectors[[row]], None)
            if truth.failures:
                failures[row] = f"its error cannot be estimated: {truth.failures[0]}"
            elif not _errors(own, truth.values)[0] <= self.largest_error / 2:
                failures[row] = Status.LARGE_ERROR.explained({Status.LARGE_ERROR: self.advice})
        return Solved(
            values, failures, dict(remarks) | dict.fromkeys(range(len(vectors)), COMPARED)
        )


def vouched_for(
    candidates: list[Quick], equation: Equation, largest_error: float, advice: str
) -> Solver:
    """For a learned method, whose last candidate is its most accurate. 0 checks nothing."""
    if not largest_error:
        return candidates[-1]
    referee = referee_for(equation, largest_error)
    return Vouched(candidates, referee, largest_error, fallback=candidates[-1], advice=advice)


def _errors(values: Floats, truth: Floats) -> Annotated[Floats, "instances"]:
    misses, sizes = (array.reshape(len(truth), -1) for array in (values - truth, truth))
    return np.asarray(np.linalg.norm(misses, axis=1) / (np.linalg.norm(sizes, axis=1) + 1e-300))
