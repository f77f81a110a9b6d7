"""Runs, timing, scoring, tracking and the command line."""

from typing import TYPE_CHECKING

from pipbench.core.lazy import lazy_exports
from pipbench.harness.tuning import load_blas

__all__ = ["fit", "load", "run", "tune"]

if TYPE_CHECKING:
    from pipbench.harness.api import fit, load, run
    from pipbench.harness.search.tune import tune
else:
    _find = lazy_exports(__name__, {"api": ["fit", "load", "run"], "search.tune": ["tune"]})

    def __getattr__(name: str) -> object:
        if name in __all__:
            load_blas()
        return _find(name)
