"""Gives each image of a multi-label dataset one class to go by, for the steps that compare images of a kind."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.collection import Sample


def by_rarest_label(samples: Sequence[Sample]) -> list[Sample]:
    """Whole sets of labels would not do, as many of them are too rare to compare anything within."""
    sizes = Counter(label for sample in samples for label in sample.labels)
    return [sample._replace(label=min(sample.labels, key=sizes.__getitem__, default="")) for sample in samples]


def strata_of(labels: NDArray[np.integer]) -> NDArray[np.int64]:
    """Each row's class in a split's labels: its only one, or its rarest. The rows that have none make one more."""
    if labels.ndim == 1:
        return labels.astype(np.int64)
    strata = np.full(len(labels), labels.shape[1], np.int64)
    for label in np.argsort(labels.sum(axis=0), kind="stable")[::-1]:
        strata[labels[:, label] > 0] = label
    return strata
