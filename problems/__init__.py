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
    from pipbench.problems.conditions import Derivative, Periodic, Value
    from pipbench.problems.domain import Axis
    from pipbench.problems.equation import Equation, Perturbation
    from pipbench.problems.parameters import Parameter
    from pipbench.problems.problem import Problem
    from pipbench.problems.stored import Stored
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "conditions": ["Derivative", "Periodic", "Value"],
            "domain": ["Axis"],
            "equation": ["Equation", "Perturbation"],
            "parameters": ["Parameter"],
            "problem": ["Problem"],
            "stored": ["Stored"],
        },
    )
