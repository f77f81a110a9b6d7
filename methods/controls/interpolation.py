"""A control: POD of the labelled solutions, and SciPy's RBF regression over the parameters.

It never sees the equation, so it shows what the physics adds. Cross-validation on the labels
picks the kernel, its width and smoothing, and whether positive parameters are taken in logs. It is
unsuitable beyond a few parameters, and outside the labels' range.
"""

from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import RBFInterpolator

from pipbench.methods.contract.method import EVERY_KIND, Saveable, Task
from pipbench.methods.contract.solver import Learned, Solved, Solver
from pipbench.problems.geometry.splines import grid_spline
from pipbench.problems.statement.equation import Equation
from pipbench.problems.statement.parameters import ParameterSpace
from pipbench.problems.statement.symbols import Floats

FOLDS = 16
MANY_LABELS = 256
"""Beyond this, fewer folds are held out in turn: from four times as many, only one."""
KERNELS = [
    *((kernel, 1.0) for kernel in ("linear", "thin_plate_spline", "cubic", "quintic")),
    *product(("gaussian", "inverse_multiquadric"), (0.03, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)),
]
SMOOTHINGS = (1e-13, 1e-6, 1e-2, 1.0, 100.0)


class Model(NamedTuple):
    logarithmic: bool
    kernel: str
    width: float
    smoothing: float

    def inputs(self, space: ParameterSpace, vectors: Floats) -> Floats:
        return np.asarray(space.normalised(vectors, (space.low > 0) & self.logarithmic))

    def regressor(self, inputs: Floats, targets: Floats) -> Any:
        return RBFInterpolator(
            inputs, targets, kernel=self.kernel, epsilon=self.width, smoothing=self.smoothing
        )


MODELS = [Model(log, *kernel, s) for log, kernel, s in product((False, True), KERNELS, SMOOTHINGS)]


def held_out_error(model: Model, inputs: Floats, targets: Floats, sizes: Floats) -> float:
    """Infinite if the labels are too few for the model."""
    fold, errors = np.arange(len(inputs)) % FOLDS, []
    used = max(1, FOLDS * MANY_LABELS**2 // len(inputs) ** 2)
    with suppress(ValueError, np.linalg.LinAlgError):
        for held in (fold == number for number in np.unique(fold)[:used]):
            guess = model.regressor(inputs[~held], targets[~held])(inputs[held])
            errors.append(np.linalg.norm(guess - targets[held], axis=1) / sizes[held])
        return float(np.concatenate(errors).mean())
    return np.inf


class PodSolver(Solver):
    def __init__(self, equation: Equation, model: Model, regressor: Any, modes: Floats) -> None:
        self.equation, self.model, self.regressor, self.modes = equation, model, regressor, modes

    def setup(self) -> None:
        domain = self.equation.domain
        fields = self.modes.T.reshape(len(domain.grid), -1)
        self.between = grid_spline(domain, fields)

    def solve(self, vectors: Floats, points: Floats | None) -> Solved:
        amounts = self.regressor(self.model.inputs(self.equation.space, vectors))
        modes = (
            self.modes if points is None else self.between(points).reshape(-1, len(self.modes)).T
        )
        return Solved((amounts @ modes).reshape(len(vectors), -1, *self.equation.value_shape))


class Interpolation(Saveable):
    handles = EVERY_KIND
    deterministic = True

    def learn(self, task: Task[Any]) -> Learned:
        space, labels = task.equation.space, task.labels.reshape(len(task.labels), -1)
        _, strengths, modes = np.linalg.svd(labels, full_matrices=False)
        modes = modes[strengths >= 1e-13 * strengths[0]]
        amounts, sizes = labels @ modes.T, np.linalg.norm(labels, axis=1)
        errors = [
            held_out_error(model, model.inputs(space, task.vectors), amounts, sizes)
            for model in MODELS
        ]
        return {
            "model": np.argmin(errors),
            "vectors": task.vectors,
            "amounts": amounts,
            "modes": modes,
        }

    def build(self, equation: Equation, settings: Any, learned: Learned) -> Solver:
        model = MODELS[learned["model"]]
        regressor = model.regressor(
            model.inputs(equation.space, learned["vectors"]), learned["amounts"]
        )
        return PodSolver(equation, model, regressor, learned["modes"])
