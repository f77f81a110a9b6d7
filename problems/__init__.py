"""Equations, their instances and their reference solutions."""

from typing import TYPE_CHECKING

from pipbench.core.errors import InputError as InputError
from pipbench.core.errors import SolveError as SolveError
from pipbench.core.lazy import lazy_exports
from pipbench.problems.registry import get_problem as get_problem

if TYPE_CHECKING:
    from pipbench.problems.conditions import Derivative as Derivative
    from pipbench.problems.conditions import Periodic as Periodic
    from pipbench.problems.conditions import Value as Value
    from pipbench.problems.domain import Axis as Axis
    from pipbench.problems.equation import Equation as Equation
    from pipbench.problems.equation import Perturbation as Perturbation
    from pipbench.problems.parameters import Parameter as Parameter
    from pipbench.problems.problem import Problem as Problem
    from pipbench.problems.stored import Stored as Stored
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
