"""neuraloperator's FNO and DeepXDE's POD-DeepONet, on the labels that ours are given.

Each gets our loss, our scaling of inputs and outputs, and a cosine decay of its rate.
"""

import os
from typing import Any

import numpy as np
import torch

from bench.timing import Solve
from pipbench.methods import Task


def _tensor(array: Any) -> torch.Tensor:
    return torch.tensor(np.asarray(array), dtype=torch.float32)


def _mean_error(predicted: torch.Tensor, wanted: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    return ((predicted - wanted).flatten(1).norm(dim=1) / sizes).mean()


def neuraloperator_fno(task: Task[Any], **architecture: Any) -> Solve:
    """At the size, steps, batch and rate in the task's settings, for `darcy`.

    Its one input function is linear in the parameters, and so costs one matrix product.
    """
    from neuralop.models import FNO

    torch.manual_seed(task.seed)
    settings, shape, mean = task.settings, task.equation.domain.shape, task.labels.mean(axis=0)
    scale, fields = (task.labels - mean).std(), np.stack(list(task.inputs.values()), axis=1)
    spread = fields.std()

    # It keeps only the positive wavenumbers on its last axis, where we do so on our first.
    half, whole = settings.modes
    modes = (2 * whole - 1, 2 * (half - 1))
    model = FNO(modes, fields.shape[1], 1, settings.width, settings.layers, **architecture)
    inputs = _tensor(fields / spread).reshape(-1, 1, *shape)
    targets = _tensor((task.labels - mean) / scale)
    sizes = _tensor(np.linalg.norm(task.labels, axis=1) / scale)
    optimiser = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.99), weight_decay=settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, settings.steps, pct_start=0.05, cycle_momentum=False
    )
    for _ in range(settings.steps):
        rows = torch.randint(len(inputs), (settings.batch,))
        optimiser.zero_grad()
        _mean_error(model(inputs[rows]).flatten(1), targets[rows], sizes[rows]).backward()
        optimiser.step()
        schedule.step()
    model.eval()
    slopes = _tensor(np.linalg.lstsq(task.vectors, fields[:, 0] / spread)[0])

    @torch.inference_mode()
    def solve(instances: Any) -> Any:
        given = (_tensor(task.equation.space.pack(instances)) @ slopes).reshape(-1, 1, *shape)
        return mean + scale * torch.cat(list(map(model, given.split(4)))).flatten(1).numpy()

    return solve


def deepxde_deeponet(task: Task[Any], steps: int) -> Solve:
    """With a branch of our size over the parameters, and as many modes."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    dde.config.set_random_seed(task.seed)
    settings, space = task.settings, task.equation.space
    labels = task.labels.reshape(len(task.labels), -1)
    differences = labels - (mean := labels.mean(axis=0))
    size = np.linalg.norm(differences) / np.sqrt(len(labels))
    mixtures = np.linalg.eigh(differences @ differences.T)[1][:, ::-1][:, : settings.modes]
    basis = np.linalg.qr(differences.T @ mixtures)[0].astype("float32")
    places = np.zeros((len(basis), 1), "float32")

    def given(vectors: Any) -> Any:
        return space.normalised(vectors, space.high >= 10 * np.abs(space.low)).astype(
            "float32"
        ), places

    targets = (differences / size).astype("float32")
    data = dde.data.TripleCartesianProd(
        given(task.vectors), targets, given(task.vectors[:1]), targets[:1]
    )
    layers = [space.size, *settings.branch, basis.shape[1]]
    model = dde.Model(data, dde.nn.PODDeepONet(basis, layers, "gelu", "Glorot normal"))
    model.compile(
        "adam",
        lr=settings.learning_rate,
        loss=lambda wanted, predicted: _mean_error(predicted, wanted, torch.ones(1)),
        decay=("cosine", steps, 0.0),
        verbose=0,
    )
    model.train(iterations=steps, batch_size=settings.batch, display_every=steps, verbose=0)

    def solve(instances: Any) -> Any:
        values = mean + size * model.predict(given(space.pack(instances)))
        return values.reshape(len(instances), *task.labels.shape[1:])

    return solve
