"""Rounds a layer's weights to int8, so that its outputs change as little as they can."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mocnn.exporters.quantisation.graph import Values
from mocnn.exporters.quantisation.statistics import Statistics

_DAMPING = 0.01


class Rounded(NamedTuple):
    levels: NDArray[np.int8]
    steps: Values
    """One for each output channel."""
    shift: Values
    """What the rounding adds to each output on average, which a bias can take away again."""


def round_weights(weights: Values, inputs: Statistics, most: int, least_steps: Values | float = 1e-20) -> Rounded:
    """The weights are shaped outputs × inputs × any taps. `most` is the largest level."""
    by_tap = weights.reshape(*weights.shape[:2], -1)
    steps = np.maximum(np.abs(by_tap).max(axis=(1, 2)) / most, least_steps).astype(np.float32)
    exact, mean = by_tap / steps[:, None, None], inputs.mean
    covariance = inputs.covariance if len(mean) == weights.shape[1] else None
    levels = exact.round() if covariance is None else _compensated(exact, covariance, most)
    groups = len(mean) // weights.shape[1]
    means = np.repeat(mean.reshape(groups, -1), len(weights) // groups, axis=0)
    shift = steps * ((levels - exact).sum(axis=2) * means).sum(axis=1)
    return Rounded(levels.reshape(weights.shape).astype(np.int8), steps, shift)


def _compensated(exact: Values, covariance: NDArray[np.float64], most: int) -> Values:
    """Each input's error is made up for by the inputs that are rounded after it (Frantar et al., 2023)."""
    damping = (_DAMPING * covariance.diagonal().mean() + 1e-20) * np.eye(len(covariance))
    spread = np.linalg.cholesky(np.linalg.inv(covariance + damping))
    spread = (spread / spread.diagonal()).astype(np.float32)
    wanted = exact.swapaxes(0, 1).reshape(len(covariance), -1)
    levels, errors = np.empty_like(wanted), np.empty_like(wanted)
    for at, row in enumerate(wanted):
        corrected = row - spread[at, :at] @ errors[:at]
        levels[at] = corrected.round().clip(-most, most)
        errors[at] = corrected - levels[at]
    return levels.reshape(exact.swapaxes(0, 1).shape).swapaxes(0, 1)
