"""The Dice score of masks, as a federation's sites and `mocnn evaluate` both compute it."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np
from numpy.typing import NDArray


def dice_by_class(mask: NDArray[np.uint8], labels: NDArray[np.uint8]) -> dict[int, float]:
    """Returns the score for each foreground class that is in either.

    One that is marked where there is none scores 0.
    """
    marked, true, both = (
        np.bincount(values, minlength=256) for values in (mask[mask > 0], labels[labels > 0], mask[mask == labels])
    )
    return {int(each): float(2 * both[each] / (marked[each] + true[each])) for each in np.flatnonzero(marked + true)}


def mean_dice(volumes: Iterable[dict[int, float]]) -> float:
    """Returns the mean over classes and then volumes.

    A healthy volume that is rightly left blank is not counted, or a model that marks nothing would score well. If all
    are such, nothing was wrong, and the score is 1.
    """
    return fmean([fmean(scores.values()) for scores in volumes if scores] or [1])
