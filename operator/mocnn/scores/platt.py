"""Platt scaling of a multi-label model's logits, and the error that it reduces."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from mocnn.scores.calibration import BINS, Logits, Probabilities

_SLOPES = 1 / 100, 100
_COMMON_SPREAD, _OWN_SPREAD = 3, 0.5
"""The prior deviations of the offset that all classes share, and of each class's from it."""


def fit_scaling(truth: NDArray[np.uint8], logits: Logits) -> tuple[float, list[float]]:
    """Returns one temperature, and an offset for each class. A rare class's stays near the common one."""
    # The targets leave room for one more mistake each way, or a few right answers would make the model certain.
    present = int(truth.sum())
    targets, given = np.where(truth, 1 - 1 / (present + 2), 1 / (truth.size - present + 2)), logits.astype(float)
    spreads = np.array([np.inf, _COMMON_SPREAD, *[_OWN_SPREAD] * truth.shape[1]])

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scaled = values[0] * given + values[1] + values[2:]
        errors = expit(scaled) - targets
        total = np.sum(np.logaddexp(0, scaled) - targets * scaled) + np.sum((values / spreads) ** 2) / 2
        return total, np.array([np.sum(errors * given), errors.sum(), *errors.sum(axis=0)]) + values / spreads**2

    start, bounds = np.eye(1, len(spreads))[0], [_SLOPES, *[(None, None)] * (len(spreads) - 1)]
    slope, common, *own = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return 1 / slope, [round(common + each, 4) for each in own]


def calibration_error(truth: NDArray[np.uint8], probabilities: Probabilities) -> float:
    """Returns the gap between probability and frequency, in equal bins, for each label that is there or expected.

    A mean over all pairs of image and class would be near 0 for any model, as most classes are plainly absent.
    """
    bins = np.digitize(probabilities, np.linspace(0, 1, BINS + 1)[1:-1])
    gaps = np.bincount(bins.ravel(), (probabilities - truth).ravel())
    return min(1.0, float(np.abs(gaps).sum() / max(truth.sum(), probabilities.sum(), 1)))
