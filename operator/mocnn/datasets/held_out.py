"""Chooses the validation images that a network does not train on."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.strata import strata_of

Rows = NDArray[np.int64]


def stratified_rows(labels: NDArray[np.integer], share: float, seed: int, scenes: Rows | None = None) -> Rows:
    """That share of each class, rounded down and drawn at random, in order. A larger share holds a smaller.

    A scene goes where one of its images, drawn at random, would go. An image with several labels goes by its rarest.
    """
    labels = strata_of(labels)
    scenes = np.arange(len(labels)) if scenes is None else scenes
    rng, deciders, is_taken = np.random.default_rng(seed), np.random.default_rng([seed, 1]), {}
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        before = 0
        for scene, size in Counter(scenes[rows].tolist()).items():
            is_taken[scene] = before + deciders.integers(size) < int(share * len(rows))
            before += size
    return np.flatnonzero([is_taken[scene] for scene in scenes.tolist()])
