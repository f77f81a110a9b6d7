"""Noise on the labels that a method learns from."""

from collections.abc import Sequence

import numpy as np

from pipbench.problems.statement.symbols import Floats

MOST_NOISE = 1.0


def add_noise(labels: Floats, numbers: Sequence[int], share: float, seed: int) -> Floats:
    """In place. It is Gaussian, with that share of each label's root mean square as deviation.

    A label's noise follows from the seed and its number in the pool, so it is the same at every K.
    """
    for label, number in zip(labels, numbers, strict=True) if share else ():
        draws = np.random.RandomState([seed, number]).standard_normal(label.shape)
        label += share * np.sqrt(np.mean(label**2)) * draws
    return labels
