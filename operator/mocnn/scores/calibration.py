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
BINS = 10


def fit_temperature(logits: Logits, truth: Labels) -> float:
    """Returns the divisor of the logits that minimises their cross-entropy."""

    def loss(log_temperature: float) -> float:
        return temperature_loss(logits, truth, math.exp(log_temperature), len(truth))

    return math.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x)


def temperature_loss(logits: Logits, truth: Labels, temperature: float, images: int) -> float:
    """Returns the summed cross-entropy of some of the `images` that a temperature is fitted on.

    As in Platt scaling, the targets leave room for one more mistake. Otherwise a few images that are all answered
    rightly would make the model certain of everything.
    """
    smoothing = 1 / (images + 2)
    targets = np.full(logits.shape, smoothing / max(1, logits.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - smoothing
    return float(-np.sum(targets * log_softmax(logits.astype(float) / temperature, axis=1)))


def calibration_error(probabilities: Probabilities, truth: Labels) -> float:
    """Returns the mean gap between confidence and accuracy."""
    return float(np.abs(confidence_gaps(probabilities, truth)).sum() / len(truth))


def confidence_gaps(probabilities: Probabilities, truth: Labels) -> NDArray[np.float64]:
    """Returns the summed confidence less the right answers, in bins of confidence of equal width."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.digitize(confidence, np.linspace(0, 1, BINS + 1)[1:-1])
    return np.bincount(bins, weights=confidence - is_right, minlength=BINS).astype(float)
