"""Chooses the validation images that a network does not train on."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.strata import strata_of

Rows = NDArray[np.int64]


def stratified_rows(labels: NDArray[np.integer], share: float, seed: int, units: Rows | None = None) -> Rows:
    """That share of each class, rounded down and drawn at random, in order. A larger share holds a smaller.

    A unit of related images goes where one of them, drawn at random, would go. An image with several labels goes by
    its rarest. Any share above 0 holds a unit at least.
    """
    labels = strata_of(labels)
    units = np.arange(len(labels)) if units is None else units
    rng, deciders, least_share = np.random.default_rng(seed), np.random.default_rng([seed, 1]), {}
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        before = 0
        for unit, size in Counter(units[rows].tolist()).items():
            least_share[unit] = (before + deciders.integers(size) + 1) / len(rows)
            before += size
    share = share and max(share, min(least_share.values(), default=0))
    return np.flatnonzero([least_share[unit] <= share for unit in units.tolist()])
