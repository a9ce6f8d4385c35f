"""Accuracy, plain or balanced, and how sure it is."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from mocnn.api.training import Metric

Labels = NDArray[np.int64]
Z = NormalDist().inv_cdf(0.975)
"""A 95% interval reaches this many standard errors each way."""


def score(truth: Labels, answers: Labels, metric: Metric) -> float:
    return min(1.0, round(float(np.average(truth == answers, weights=_weights(truth, metric))), 10))


def interval(truth: Labels, answers: Labels, metric: Metric, scenes: Labels | None = None) -> tuple[float, float]:
    """Returns Wilson's 95% interval.

    A scene counts once, and uneven weights count as fewer, by Kish's effective size.
    """
    weights, share = _weights(truth, metric), score(truth, answers, metric)
    weights = weights if scenes is None else np.bincount(scenes, weights).astype(float)
    return wilson(share, float(weights.sum() ** 2 / (weights**2).sum()))


def wilson(share: float, count: float) -> tuple[float, float]:
    """Returns the 95% interval of a share of this many independent draws."""
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(share * (1 - share) * count + Z**2 / 4) / (count + Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def gain_interval(was_right: NDArray[np.bool_], is_right: NDArray[np.bool_], scenes: Labels) -> tuple[float, float]:
    """Returns the 95% interval of a change in accuracy on the same images. The shots of a scene count as one draw."""
    changes = is_right.astype(float) - was_right
    gain, by_scene = changes.mean(), np.bincount(scenes, changes - changes.mean())
    # Half a scene that changed each way keeps it from closing up when none did (Agresti and Min, 2005).
    usual_size = len(changes) / len(np.unique(scenes))
    reach = Z * math.sqrt((by_scene**2).sum() + usual_size**2) / len(changes)
    return max(-1.0, float(gain - reach)), min(1.0, float(gain + reach))


def _weights(truth: Labels, metric: Metric) -> NDArray[np.float64]:
    return np.ones(len(truth)) if metric == "accuracy" else 1 / np.bincount(truth)[truth]
