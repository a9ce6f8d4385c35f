"""Each image has exactly one class."""

from collections.abc import Collection, Sequence

import numpy as np

from mocnn.api.training import Metric
from mocnn.documents.cards import ClassScore
from mocnn.problems.base import Classification, Outputs, Targets
from mocnn.scores import Labels, accuracy


class SingleLabel(Classification):
    """The classes compete through a softmax. A target is the number of a class."""

    def __init__(self, metric: Metric = "accuracy") -> None:
        self.metric = metric

    def targets(self, labels: Sequence[Collection[int]], classes: int) -> Targets:
        return np.array([label for (label,) in labels], np.int64)

    def classes_in(self, target: Targets) -> list[int]:
        return [int(target)]

    def probabilities(self, logits: Outputs) -> Outputs:
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def answers(self, probabilities: Outputs) -> Targets:
        return np.asarray(probabilities.argmax(axis=-1))

    def score(self, truth: Targets, outputs: Outputs) -> float:
        return accuracy.score(truth, self.answers(outputs), self.metric)

    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        return accuracy.interval(truth, self.answers(outputs), self.metric, scenes)

    def gain_interval(self, truth: Targets, before: Outputs, after: Outputs, scenes: Labels) -> tuple[float, float]:
        """It is of plain accuracy, whichever the metric."""
        return accuracy.gain_interval(self.answers(before) == truth, self.answers(after) == truth, scenes)

    def per_class(self, classes: list[str], truth: Targets, probabilities: Outputs) -> list[ClassScore]:
        from mocnn.scores.classes import per_class  # slow to import

        return per_class(classes, truth, self.answers(probabilities))
