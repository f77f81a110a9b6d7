"""Runs, timing, scoring, tracking and the command line."""

import os
from typing import TYPE_CHECKING

from pipbench.core.lazy import lazy_exports

# After each factorisation OpenBLAS's threads spin for about 0.1 s, on the cores that XLA needs
# next, which doubles the time of a solve. It reads this when it loads: spin for 2^16 cycles.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")

if TYPE_CHECKING:
    from pipbench.harness.api import fit as fit
    from pipbench.harness.api import load as load
    from pipbench.harness.api import run as run
else:
    __getattr__ = lazy_exports(__name__, {"api": ["fit", "load", "run"]})
