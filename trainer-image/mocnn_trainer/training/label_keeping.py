"""Judges whether a change to images, such as mirroring, leaves their labels as they were."""

import math

import numpy as np
from numpy.typing import NDArray

from mocnn.problems.base import Hits

_LOSS_OF_A_CLASS = 1 / 3


def keeps_labels(plain: Hits, changed: Hits, allowed_loss: float) -> bool:
    """Returns whether a network that never trained on changed images does about as well on them, in every class.

    This is surer than training with the change: flips cost digits under a point, although they teach them nonsense.
    """
    classes, found, chance = plain
    has_learnt = found.any() and found.mean() > chance + 2 * math.sqrt(chance * (1 - chance) / len(found))
    if not has_learnt or changed.found.sum() < (1 - allowed_loss) * found.sum():
        return False
    for label in np.unique(classes):
        before, after = found[classes == label], changed.found[classes == label]
        if after.sum() < (1 - _LOSS_OF_A_CLASS) * before.sum() and standard_errors_gained(before, after) < -3:
            return False
    return True


def standard_errors_gained(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> float:
    """Returns McNemar's statistic, which counts only the labels on which the two differ."""
    gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
    return (gained - lost) / math.sqrt(max(1, gained + lost))
