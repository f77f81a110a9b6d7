"""Equations, their instances and their reference solutions."""

from typing import TYPE_CHECKING

from pipbench.core.errors import InputError, SolveError
from pipbench.core.lazy import lazy_exports
from pipbench.problems.registry import get_problem

__all__ = [
    "Axis",
    "Derivative",
    "Equation",
    "InputError",
    "Parameter",
    "Periodic",
    "Perturbation",
    "Problem",
    "SolveError",
    "Stored",
    "Value",
    "get_problem",
]

if TYPE_CHECKING:
    from pipbench.problems.data.problem import Problem
    from pipbench.problems.data.stored import Stored
    from pipbench.problems.geometry.domain import Axis
    from pipbench.problems.statement.conditions import Derivative, Periodic, Value
    from pipbench.problems.statement.equation import Equation, Perturbation
    from pipbench.problems.statement.parameters import Parameter
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "statement.conditions": ["Derivative", "Periodic", "Value"],
            "geometry.domain": ["Axis"],
            "statement.equation": ["Equation", "Perturbation"],
            "statement.parameters": ["Parameter"],
            "data.problem": ["Problem"],
            "data.stored": ["Stored"],
        },
    )
