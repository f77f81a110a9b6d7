"""Settings that make small solves quick. A caller's own process keeps its environment."""

import os

from pipbench.core.variables import unless_set, variables

# After each factorisation OpenBLAS's threads spin for about 0.1 s, on the cores that XLA needs
# next, which can double the time of a solve. It reads this as it loads: spin for 2^16 cycles.
BLAS = {"OPENBLAS_THREAD_TIMEOUT": "16"}
DISPATCH = {"JAX_CPU_ENABLE_ASYNC_DISPATCH": "false"}


def tune_own_process() -> None:
    """For a process that pipbench started, before it imports any numerical library."""
    os.environ.update(unless_set(BLAS | DISPATCH))


def load_blas() -> None:
    with variables(unless_set(BLAS)):
        import scipy.linalg  # noqa: F401
