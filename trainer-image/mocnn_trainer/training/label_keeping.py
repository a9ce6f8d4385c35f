"""Judges whether a change to images, such as mirroring, leaves their labels as they were."""

import math

import numpy as np
from numpy.typing import NDArray

Hits = NDArray[np.bool_]
"""Whether each held-out image was answered correctly."""

_LOSS_OF_A_CLASS = 1 / 3


def keeps_labels(labels: NDArray[np.int64], plain: Hits, changed: Hits, allowed_loss: float) -> bool:
    """Whether a network that never trained on changed images does about as well on them, in every class.

    This is surer than training with the change: flips cost digits under a point, although they teach them nonsense.
    """
    chance = np.bincount(labels).max() / len(labels)
    has_learnt = plain.mean() > chance + 2 * math.sqrt(chance * (1 - chance) / len(labels))
    if not has_learnt or changed.sum() < (1 - allowed_loss) * plain.sum():
        return False
    for label in np.unique(labels):
        before, after = plain[labels == label], changed[labels == label]
        if after.sum() < (1 - _LOSS_OF_A_CLASS) * before.sum() and standard_errors_gained(before, after) < -3:
            return False
    return True


def standard_errors_gained(before: Hits, after: Hits) -> float:
    """McNemar's statistic, which counts only the images on which the two differ."""
    gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
    return (gained - lost) / math.sqrt(max(1, gained + lost))
