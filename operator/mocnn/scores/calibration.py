"""Temperature scaling (Guo et al., 2017), and the error that it reduces."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from mocnn.scores.accuracy import Labels

Logits = NDArray[np.float32]
Probabilities = NDArray[np.float32]

_LOG_TEMPERATURES = (math.log(1 / 100), math.log(100))
_BINS = 10


def fit_temperature(logits: Logits, truth: Labels) -> float:
    """The divisor of the logits that minimises their cross-entropy.

    As in Platt scaling, the targets leave room for one more mistake. Otherwise a few images that are all answered
    rightly would make the model certain of everything.
    """
    images, classes = logits.shape
    smoothing = 1 / (images + 2)
    targets = np.full(logits.shape, smoothing / (classes - 1))
    targets[np.arange(images), truth] = 1 - smoothing

    def cross_entropy(log_temperature: float) -> float:
        return float(-np.sum(targets * log_softmax(logits.astype(float) / math.exp(log_temperature), axis=1)))

    return math.exp(minimize_scalar(cross_entropy, bounds=_LOG_TEMPERATURES).x)


def calibration_error(probabilities: Probabilities, truth: Labels) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence of equal width."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.digitize(confidence, np.linspace(0, 1, _BINS + 1)[1:-1])
    gaps = np.bincount(bins, weights=confidence - is_right)
    return float(np.abs(gaps).sum() / len(truth))
