"""Chooses the probability from which each class of a multi-label model is answered."""

import numpy as np
from numpy.typing import NDArray

_PRIOR_IMAGES = 10
"""A class with this many held-out images goes half by them, and half by the other classes."""


def fit_thresholds(truth: NDArray[np.uint8], calibrated: NDArray[np.float32]) -> list[float]:
    """They aim at each class's best F1, for which the threshold is half of that F1 (Lipton et al., 2014).

    That is far steadier than the very cut which did best on a few images.
    """
    present = truth.sum(axis=0, dtype=float)
    if not present.any():
        return [0.5] * len(present)
    found = np.take_along_axis(truth, np.argsort(-calibrated, axis=0), axis=0).cumsum(axis=0)
    best = (2 * found / (present + np.arange(1, len(truth) + 1)[:, None])).max(axis=0)
    trust = present / (present + _PRIOR_IMAGES)
    shrunk = trust * best + (1 - trust) * np.average(best, weights=trust)
    return [round(each / 2, 4) for each in shrunk.tolist()]
