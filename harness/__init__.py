"""Runs, timing, scoring, tracking and the command line."""

from typing import TYPE_CHECKING

from pipbench.core.lazy import lazy_exports
from pipbench.harness.tuning import load_blas

__all__ = ["fit", "load", "run"]

if TYPE_CHECKING:
    from pipbench.harness.api import fit, load, run
else:
    _find = lazy_exports(__name__, {"api": __all__})

    def __getattr__(name: str) -> object:
        if name in __all__:
            load_blas()
        return _find(name)
