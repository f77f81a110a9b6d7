"""A problem as it is today: its reference solutions, and the version that scores on it carry."""

from functools import cached_property

import numpy as np

from pipbench.core.pictures import run_lengths
from pipbench.core.record import AxisShape, ParameterShape, Record, Statement
from pipbench.core.result_file import Result
from pipbench.problems import Problem
from pipbench.problems.data.labeller import Labeller
from pipbench.problems.registry import PROBLEMS
from pipbench.problems.statement import fingerprint

ROUNDING = 1e-14


class References:
    """Made anew for each job, since the code behind a user's problem can change between two."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.labeller = Labeller(problem)

    @property
    def slack(self) -> float:
        """How far another machine's reference may be from this one's."""
        return max(self.problem.accuracy, ROUNDING)

    @cached_property
    def fingerprint(self) -> list[float] | None:
        """None for a built-in problem, whose version is kept by hand."""
        if self.problem.name in PROBLEMS.built_in:
            return None
        blocks = self.labeller.blocks("test", self.problem.test_size)
        solutions = fingerprint.of_rows(row for _, labels in blocks for row in labels.grid)
        return fingerprint.of_equation(self.problem.equation) + solutions

    @property
    def version(self) -> str:
        if self.fingerprint is None:
            return self.problem.edition
        digest = fingerprint.digest(self.fingerprint, self.problem.accuracy)
        return f"{self.problem.edition}.{digest}"

    def statement(self, split: str) -> Statement:
        problem, equation = self.problem, self.problem.equation
        return Statement(
            equation=equation.text,
            axes=[
                AxisShape(a.name, float(a.low), float(a.high), int(a.size)) for a in equation.axes
            ],
            parameters=[
                ParameterShape(p.name, p.size and int(p.size)) for p in equation.parameters
            ],
            unknowns=list(equation.scored_names),
            region=run_lengths(equation.domain.grid_mask) if equation.region else None,
            pool=int(problem.pool),
            test=len(problem.instances(split)),
            accuracy=float(problem.accuracy),
            score_start=bool(problem.score_start),
            out_of_range=problem.out_of_range_edition,
            fingerprint=self.fingerprint,
        )

    def is_problem_of(self, result: Result) -> bool:
        """Whether a run was on this version, even if it names it otherwise."""
        record, arrays = result
        if record.problem_version == self.version:
            return True
        if self.fingerprint is None or not self._has_instances_of(record):
            return False
        if (theirs := record.statement.fingerprint) is not None:
            return fingerprint.agree(theirs, self.fingerprint, self.problem.accuracy)
        # Format 1 has no fingerprint, but it kept the references of two instances.
        if "shown_references" not in arrays:
            return record.status != "ok"
        count = len(self.problem.instances(record.split))
        shown = np.nan_to_num(arrays.get("shown", [])).astype(int) % count
        ours = self.labeller.labels(record.split, shown.tolist()).grid
        if ours.shape != arrays["shown_references"].shape:
            return False
        gap = np.linalg.norm(arrays["shown_references"] - ours)
        return bool(gap <= self.slack * np.linalg.norm(ours))

    def _has_instances_of(self, record: Record) -> bool:
        return record.problem_version.partition(".")[0] == self.problem.edition
