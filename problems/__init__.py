"""Equations, their instances and their reference solutions."""

from typing import TYPE_CHECKING

from pipbench.core.errors import InputError, SolveError
from pipbench.core.lazy import lazy_exports
from pipbench.problems.registry import get_problem

__all__ = [
    "Axis",
    "Box",
    "Condition",
    "Derivative",
    "Disc",
    "Equation",
    "InputError",
    "Parameter",
    "Periodic",
    "Perturbation",
    "Pin",
    "Polygon",
    "Problem",
    "Region",
    "SolveError",
    "Stored",
    "Value",
    "get_problem",
]

if TYPE_CHECKING:
    from pipbench.problems.data.problem import Problem
    from pipbench.problems.data.stored import Stored
    from pipbench.problems.geometry.domain import Axis
    from pipbench.problems.geometry.region import Region
    from pipbench.problems.geometry.shapes import Box, Disc, Polygon
    from pipbench.problems.statement.conditions import Condition, Derivative, Periodic, Pin, Value
    from pipbench.problems.statement.equation import Equation, Perturbation
    from pipbench.problems.statement.parameters import Parameter
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "data.problem": ["Problem"],
            "data.stored": ["Stored"],
            "geometry.domain": ["Axis"],
            "geometry.region": ["Region"],
            "geometry.shapes": ["Box", "Disc", "Polygon"],
            "statement.conditions": ["Condition", "Derivative", "Periodic", "Pin", "Value"],
            "statement.equation": ["Equation", "Perturbation"],
            "statement.parameters": ["Parameter"],
        },
    )
