"""Deals one dataset out to simulated sites."""

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.collection import invalid
from mocnn.documents.dataset import Split
from mocnn.tasks.site import Share

Indices = NDArray[np.int64]
_DRAWS = 1000
_LEAST: dict[Split, int] = {"train": 2, "validation": 1, "test": 0}


def deal(labels: dict[Split, Indices], share: Share, seed: int) -> dict[Split, Indices]:
    """This site's rows. A class is shared out in the same proportions in every split, and all sites draw alike."""
    rng, classes = np.random.default_rng(seed), 1 + max(int(each.max(initial=0)) for each in labels.values())
    counts = {split: np.bincount(each, minlength=classes)[:, None] for split, each in labels.items()}
    for _ in range(_DRAWS):
        edges = np.pad(rng.dirichlet([share.alpha] * share.sites, classes).cumsum(axis=1), ((0, 0), (1, 0)))
        cuts = {split: (edges * count).round().astype(int) for split, count in counts.items()}
        if all(np.diff(each).sum(axis=0).min() >= _LEAST[split] for split, each in cuts.items()):
            break
    else:
        raise invalid(f"There is too little data to give {share.sites} sites some each. Use fewer, or raise alpha.")
    return {
        split: np.concatenate(
            [
                np.flatnonzero(each == label)[cuts[split][label, share.index] : cuts[split][label, share.index + 1]]
                for label in range(classes)
            ]
        )
        for split, each in labels.items()
    }
