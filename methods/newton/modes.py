"""A small space that holds the automatic head's solutions, found from unlabelled instances."""

import jax
import numpy as np

from pipbench.core.progress import progress
from pipbench.methods.automatic.marching import MarchingKernel
from pipbench.methods.automatic.search import Trial, work_of
from pipbench.methods.contract.method import Task
from pipbench.methods.contract.solver import Learned
from pipbench.methods.newton.guess import Polynomial
from pipbench.methods.newton.settings import PilNewtonSettings

SAMPLING_WORK = 4e11
LEAST_SAMPLES = 8
LEAST_CUT = 1e-9
LARGEST_SHARE = 0.6
"""With more modes than this share of the snapshots or the weights, no small space was found."""


def with_modes(task: Task[PilNewtonSettings], full: Trial) -> Learned:
    """What the search learned, and `modes` if a few of them span the heads."""
    equation, settings = task.equation, task.settings
    affordable = int(SAMPLING_WORK * settings.effort / work_of(equation, full.layout, full))
    if (count := min(settings.samples, affordable)) < LEAST_SAMPLES:
        return full.learned
    kernel = MarchingKernel(equation, settings, full.learned)
    state, march = kernel.init(), jax.jit(kernel.march)
    vectors = Polynomial(equation.space, 0, count).samples(count, task.seed)
    solved = [march(state, vector) for vector in progress(vectors, "Sampling", count)]
    heads = np.array([one.heads for one in solved if one.settled]).reshape(-1, len(state.lower))
    if not len(heads):
        return full.learned
    heads /= np.linalg.norm(heads, axis=1, keepdims=True) + 1e-300
    _, strengths, modes = np.linalg.svd(heads, full_matrices=False)
    cut = max(settings.cut, LEAST_CUT, 0.03 * full.error)
    modes = modes[strengths >= cut * strengths[0]]
    is_small = len(modes) <= LARGEST_SHARE * min(heads.shape)
    return full.learned | {"modes": modes} if is_small else full.learned
