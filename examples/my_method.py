"""A physics-informed method in NumPy alone: random cosine features, fitted by Newton's method."""

import numpy as np

from pipbench.methods import Method


class MyMethod(Method):
    uses_labels = False

    def fit(self, task):
        view, random = task.numpy, np.random.default_rng(task.seed)
        reach = 40 / len(view.axes) / (view.high - view.low)
        waves = random.uniform(-reach, reach, (300, len(reach))).T
        phases = random.uniform(0, 2 * np.pi, 300)
        inside = random.permutation(task.grid)[:1000]

        def features(points, derivative=""):
            gain = np.prod([waves[view.axes.index(axis)] for axis in derivative], axis=0)
            return gain * np.cos(points @ waves + phases + len(derivative) * np.pi / 2)

        jet = {name: features(inside, name) for name in view.derivatives}

        def solve(p, points):
            linear, conditions = view.coefficients(p, inside), view.conditions(p, inside)
            edges = [sum(s * features(at, c.derivative) for s, at in c.sides) for c in conditions]
            u = {name: np.full(len(inside), 0.0 if name else 1.0) for name in jet}
            for _ in range(1 if view.is_linear else 5):
                term, slopes = view.nonlinear(p, inside, u)
                rows = sum((linear[name] + slopes[name])[:, None] * jet[name] for name in jet)
                right = view.source(p, inside) - term + sum(slopes[name] * u[name] for name in jet)
                targets = np.concatenate([0.01 * right, *(c.target for c in conditions)])
                head = np.linalg.lstsq(np.vstack([0.01 * rows, *edges]), targets, rcond=1e-12)[0]
                u = {name: jet[name] @ head for name in jet}
            return features(points) @ head

        return solve
