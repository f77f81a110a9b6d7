"""Methods, one to a file, over the shared numerics in `pipbench.methods.numerics`."""

from typing import TYPE_CHECKING

from pipbench.core.errors import SolveError as SolveError
from pipbench.core.lazy import lazy_exports
from pipbench.methods.registry import get_method as get_method
from pipbench.methods.settings import setting as setting

if TYPE_CHECKING:
    from pipbench.methods.method import Method as Method
    from pipbench.methods.method import Saveable as Saveable
    from pipbench.methods.method import Task as Task
    from pipbench.methods.solver import Solved as Solved
    from pipbench.methods.solver import Solver as Solver
else:
    __getattr__ = lazy_exports(
        __name__, {"method": ["Method", "Saveable", "Task"], "solver": ["Solved", "Solver"]}
    )
