"""Boundary and initial conditions, as users state them.

A condition holds on an `end` of an axis or, with no end, on a boundary that a region names. An
initial condition is one at the low end of t. In a system, `of` names the unknown.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from pipbench.problems.statement.symbols import Field, Term

End: TypeAlias = Literal["low", "high", "both"]


@dataclass(frozen=True)
class Value:
    """u = target."""

    axis: str
    end: End | None = None
    target: Field | float = 0.0
    _: KW_ONLY
    of: str | None = None


@dataclass(frozen=True)
class Derivative(Value):
    """The derivative along the axis equals target; on a named boundary, the outward one, `u.n`."""


@dataclass(frozen=True)
class Condition:
    """term(u, at, p) = target, for any term that is linear in u, such as `u.n + p.h * u.value`.

    Like the equation's linear part, the term may read only `operator_parameters`.
    """

    axis: str
    end: End | None = None
    term: Term | None = None
    target: Field | float = 0.0


@dataclass(frozen=True)
class Periodic:
    """Each unknown, and its derivatives along the axis below its order, agree at both ends."""

    axis: str


@dataclass(frozen=True)
class Pin:
    """u = target at the coordinates `at`, such as {"x": 0, "y": 0}, and along any other axis."""

    at: Mapping[str, float]
    target: Field | float = 0.0
    _: KW_ONLY
    of: str | None = None


AnyCondition: TypeAlias = Value | Condition | Periodic | Pin
