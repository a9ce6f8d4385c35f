"""Fits a measure of how unlike a model's own images an image is: a Mahalanobis distance (Lee et al., 2018)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

Floats = NDArray[np.float32]

PASSED = 0.95
FEWEST_FOR_THRESHOLD = 19
"""With fewer images, even the strangest of them is passed by under 95% of new ones."""

_MOST_DIRECTIONS = 64
_IMAGES_AVERAGED = 5
"""For each centre and each direction, at least, so that no one image's features can be read back."""
_RIDGE = 0.01
_TINY = 1e-6


class Usual(NamedTuple):
    """It says where a model's own features lie: around their class's centre, and mostly along a few directions.

    With z = (features - mean) / scale, and y = z - (z @ directions.T * shortening) @ directions, the distance is the
    squared one from y to the nearest of `centres`.
    """

    mean: Floats
    scale: Floats
    directions: Floats
    shortening: Floats
    centres: Floats

    @classmethod
    def of(cls, features: Floats, labels: NDArray[np.integer]) -> "Usual":
        """Where images have several labels, each set of them counts as a class."""
        mean, deviation = features.mean(axis=0), features.std(axis=0)
        scale = deviation + deviation.mean() / 10 + _TINY  # or a channel that is nearly dead would outweigh all
        standard = (features - mean) / scale
        groups = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        centres = np.zeros((groups.max() + 1, len(mean)), standard.dtype)
        for group in np.flatnonzero(np.bincount(groups) >= _IMAGES_AVERAGED):
            centres[group] = standard[groups == group].mean(axis=0)
        offsets = standard - centres[groups]

        count = min(_MOST_DIRECTIONS, len(features) // _IMAGES_AVERAGED, features.shape[1] // 2)
        _, lengths, directions = randomized_svd(offsets, max(1, count), random_state=0)
        # Both are taken about zero, as rare classes have no centres of their own and so shift the offsets' mean.
        variances, total = lengths[:count] ** 2 / len(features), np.square(offsets).mean(axis=0).sum()
        elsewhere = (total - variances.sum()) / (len(mean) - count) + _RIDGE * total / len(mean) + _TINY
        directions, shortening = directions[:count], 1 - np.sqrt(elsewhere / np.maximum(variances, elsewhere))
        distinct = np.unique(centres, axis=0)
        return cls(mean, scale, directions, shortening, distinct - (distinct @ directions.T * shortening) @ directions)

    def against(self, own: Floats, unknown: Floats) -> tuple[Floats, float]:
        """Returns the weights and bias, on z, of the log odds that an image is one of the other things."""
        standard = (np.concatenate([own, unknown]) - self.mean) / self.scale
        regression = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
        regression.fit(standard, np.arange(len(standard)) >= len(own))
        return regression.coef_[0], float(regression.intercept_[0])


def threshold(strangeness: Floats) -> float:
    """Returns what 95% of new images stay within, on average over samples of this size (split conformal prediction)."""
    rank = min(math.ceil(PASSED * (len(strangeness) + 1)), len(strangeness))
    return max(float(np.sort(strangeness)[rank - 1]), _TINY)
