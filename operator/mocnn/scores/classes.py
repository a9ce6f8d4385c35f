"""Scores class by class."""

import numpy as np
from scipy.sparse import coo_array
from sklearn.metrics import precision_recall_fscore_support

from mocnn.documents.cards import ClassScore
from mocnn.scores.accuracy import Labels


def per_class(classes: list[str], truth: Labels, answers: Labels) -> list[ClassScore]:
    precisions, recalls, _, counts = precision_recall_fscore_support(
        truth, answers, labels=range(len(classes)), zero_division=np.nan
    )
    return [
        ClassScore(name=name, images=count, recall=_known(recall), precision=_known(precision))
        for name, count, recall, precision in zip(classes, counts.tolist(), recalls, precisions, strict=True)
    ]


def confusion(truth: Labels, answers: Labels) -> list[tuple[int, int, int]]:
    """Returns (true class, answer, images) for each pair that occurs."""
    # Sparse, as there may be 10,000 classes.
    matrix = coo_array((np.ones(len(truth), int), (truth, answers)))
    matrix.sum_duplicates()
    return sorted(zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True))


def _known(share: float) -> float | None:
    return None if np.isnan(share) else float(share)
