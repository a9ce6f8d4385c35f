"""Each image has any number of classes."""

from collections.abc import Collection, Sequence

import numpy as np

from mocnn.documents.cards import ClassScore
from mocnn.problems.base import Classification, Outputs, Targets
from mocnn.scores import Labels
from mocnn.scores.precision import Ranking, bootstrap_interval


class MultiLabel(Classification):
    """Each class has its own sigmoid and its own threshold. A target is a row of 0 and 1."""

    metric = "meanAveragePrecision"

    def __init__(self, thresholds: Sequence[float] | None = None) -> None:
        """Until a model has thresholds, it answers the classes that are likelier than not."""
        self.thresholds = None if thresholds is None else list(thresholds)

    def targets(self, labels: Sequence[Collection[int]], classes: int) -> Targets:
        targets = np.zeros((len(labels), classes), np.uint8)
        for row, present in zip(targets, labels, strict=True):
            row[list(present)] = 1
        return targets

    def classes_in(self, target: Targets) -> list[int]:
        return [int(each) for each in np.flatnonzero(target)]

    def probabilities(self, logits: Outputs) -> Outputs:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))

    def answers(self, probabilities: Outputs) -> Targets:
        return (probabilities >= np.array(self.thresholds or 0.5)).astype(np.uint8)

    def score(self, truth: Targets, outputs: Outputs) -> float:
        return min(1.0, round(Ranking(truth, outputs).mean(), 10))

    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        low, high = bootstrap_interval(
            Ranking(truth, outputs).mean, np.arange(len(truth)) if scenes is None else scenes
        )
        return max(0.0, low), min(1.0, high)

    def gain_interval(self, truth: Targets, before: Outputs, after: Outputs, scenes: Labels) -> tuple[float, float]:
        old, new = Ranking(truth, before), Ranking(truth, after)
        return bootstrap_interval(lambda weights: new.mean(weights) - old.mean(weights), scenes)

    def per_class(self, classes: list[str], truth: Targets, probabilities: Outputs) -> list[ClassScore]:
        answers, average_precisions = self.answers(probabilities), Ranking(truth, probabilities).average_precisions()
        present, answered, found = (each.sum(axis=0).tolist() for each in (truth, answers, truth & answers))
        return [
            ClassScore(
                name=name,
                images=present[at],
                recall=found[at] / present[at] if present[at] else None,
                precision=found[at] / answered[at] if answered[at] else None,
                threshold=self.thresholds[at] if self.thresholds else None,
                average_precision=min(1, average_precisions[at]) if present[at] else None,
            )
            for at, name in enumerate(classes)
        ]
