"""A claim's table, and the rule that turns a hit or a miss into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipbench.leaderboard.render.markup import markdown_table

VERDICTS = REPRODUCED, NOT_REPRODUCED, NOT_COMPARABLE = (
    "reproduced",
    "not reproduced",
    "not comparable",
)
DEFINED_BY_US = ("burgers-family", "ode1", "ode2")


class Check(NamedTuple):
    case: str
    cells: Sequence[str]
    verdict: str
    reason: str


def judged(
    problem: str, met: bool, miss: str, *, needs_pils_training: bool = False
) -> tuple[str, str]:
    """The verdict and its reason. `miss` says what fell short."""
    if met:
        return REPRODUCED, ""
    if problem in DEFINED_BY_US:
        return NOT_COMPARABLE, f"{miss}, on a problem that we had to define"
    if needs_pils_training:
        return NOT_COMPARABLE, f"{miss}, with pil trained only briefly"
    return NOT_REPRODUCED, miss


@dataclass
class Claim:
    title: str
    header: Sequence[str]
    checks: list[Check] = field(default_factory=list)

    def add(self, case: str, cells: Sequence[str], verdict: tuple[str, str]) -> None:
        self.checks.append(Check(case, cells, *verdict))

    def cases(self, verdict: str) -> list[str]:
        return [check.case for check in self.checks if check.verdict == verdict]

    def markdown(self) -> str:
        rows = [
            [check.case, *check.cells, ": ".join(filter(None, [check.verdict, check.reason]))]
            for check in self.checks
        ]
        return markdown_table([["", *self.header, "Verdict"], *rows])
