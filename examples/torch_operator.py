"""An operator network in PyTorch: from the input functions and the parameters to POD amounts.

pipbench run --method examples/torch_operator.py:TorchOperator --problem burgers-family
"""

import copy
from dataclasses import dataclass

import numpy as np
import torch

from pipbench.methods import Method, Solved, Solver, setting


class Answering(Solver):
    """`solve` is given a whole batch, one instance to a row."""

    def __init__(self, view, predict):
        self.view, self.predict = view, predict

    def solve(self, vectors, points):
        return Solved(self.view.interpolate(self.predict(vectors), points))


class TorchOperator(Method):
    name = "torch-operator"
    handles = ("systems", "regions")
    tuned = {"smoke": {"steps": 50}}  # noqa: RUF012

    @dataclass(frozen=True)
    class Settings:
        width: int = setting(128, 8, 512, help="Units in each hidden layer")
        rate: float = setting(3e-3, 1e-4, 3e-2, help="Adam's peak rate")
        steps: int = setting(2000, 1, 1e7, help="Steps of training", steps=True)

    def fit(self, task):
        torch.manual_seed(task.seed)
        settings, view = task.settings, task.numpy
        training, held_back = task.hold_back(len(task.labels) // 8)
        sensors = np.random.default_rng(task.seed).permutation(task.grid)[:256]

        def readings(vectors):
            return [vectors, *view.inputs(vectors, sensors).values()]

        unlabelled = readings(task.equation.space.sample(256, task.seed))
        centre = np.hstack(unlabelled).mean(axis=0)
        spread = np.hstack([np.full(r.shape[1], np.sqrt(r.var(axis=0).sum())) for r in unlabelled])

        def features(vectors):
            return torch.tensor((np.hstack(readings(vectors)) - centre) / spread).float()

        mean = training.labels.mean(axis=0).ravel()
        differences = training.labels.reshape(-1, mean.size) - mean
        modes = np.linalg.svd(differences, full_matrices=False)[2][:64]
        size = np.linalg.norm(differences) / np.sqrt(len(differences)) or 1.0

        def pairs(part):
            amounts = (part.labels.reshape(-1, mean.size) - mean) @ modes.T / size
            return features(part.vectors), torch.tensor(amounts).float()

        network = torch.nn.Sequential(
            torch.nn.Linear(len(centre), settings.width),
            torch.nn.GELU(),
            torch.nn.Linear(settings.width, settings.width),
            torch.nn.GELU(),
            torch.nn.Linear(settings.width, len(modes)),
        )
        judged = held_back if len(held_back.labels) else training
        train(network, pairs(training), pairs(judged), settings, task.curve)

        @torch.no_grad()
        def predict(vectors):
            values = mean + size * network(features(vectors)).numpy() @ modes
            return values.reshape(len(vectors), *task.labels.shape[1:])

        return Answering(view, predict)


def train(network, training, judged, settings, curve):
    """Leaves the network with the weights that did best on `judged`."""
    optimiser = torch.optim.AdamW(network.parameters(), settings.rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
    least, best = np.inf, copy.deepcopy(network.state_dict())
    for step in range(1, settings.steps + 1):
        rows = torch.randint(len(training[0]), (64,))
        loss = (network(training[0][rows]) - training[1][rows]).norm(dim=1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 25 == 0 or step == settings.steps:
            curve.append((step, loss.item()))
            error = (network(judged[0]) - judged[1]).norm(dim=1).mean().item()
            if error < least:
                least, best = error, copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
