"""Methods, one to a file, over the shared numerics in `pipbench.methods.numerics`."""

from typing import TYPE_CHECKING

from pipbench.core.errors import SolveError
from pipbench.core.lazy import lazy_exports
from pipbench.methods.contract.settings import setting
from pipbench.methods.contract.tables import read_tuned
from pipbench.methods.registry import get_method

__all__ = [
    "Method",
    "Saveable",
    "SolveError",
    "Solved",
    "Solver",
    "Task",
    "get_method",
    "read_tuned",
    "setting",
]

if TYPE_CHECKING:
    from pipbench.methods.contract.method import Method, Saveable, Task
    from pipbench.methods.contract.solver import Solved, Solver
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "contract.method": ["Method", "Saveable", "Task"],
            "contract.solver": ["Solved", "Solver"],
        },
    )
