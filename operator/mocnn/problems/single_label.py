"""Each image has exactly one class."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from mocnn.api.training import Metric
from mocnn.documents.cards import Calibration, ClassScore
from mocnn.images.heatmap import Heat, heat_of
from mocnn.problems.base import Classification, Disagreement, Hits, Outputs, Targets
from mocnn.scores import Labels, accuracy


class SingleLabel(Classification):
    """The classes compete through a softmax. A target is the number of a class."""

    activation = "Softmax"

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

    def heat(self, heatmaps: Outputs, answer: int) -> Heat:
        return heat_of(heatmaps, answer)

    def score(self, truth: Targets, outputs: Outputs) -> float:
        return accuracy.score(truth, self.answers(outputs), self.metric)

    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        return accuracy.interval(truth, self.answers(outputs), self.metric, scenes)

    def expected_loss(self, calibrated: Outputs, other: Outputs) -> float:
        return float(calibrated.max(axis=1).mean() - self.belief(self.answers(other), calibrated).mean())

    def per_class(self, classes: list[str], truth: Targets, probabilities: Outputs) -> list[ClassScore]:
        from mocnn.scores.classes import per_class  # slow to import

        return per_class(classes, truth, self.answers(probabilities))

    def confusion(self, truth: Targets, outputs: Outputs) -> list[tuple[int, int, int]]:
        from mocnn.scores.classes import confusion

        return confusion(truth, self.answers(outputs))

    def hits(self, truth: Targets, outputs: Outputs) -> Hits:
        return Hits(truth, self.answers(outputs) == truth, np.bincount(truth).max() / len(truth))

    def disagreements(self, truth: Targets, probabilities: Outputs) -> list[Disagreement]:
        answers = self.answers(probabilities)
        columns = truth, self.belief(truth, probabilities), answers, probabilities.max(axis=1)
        wrong = np.flatnonzero(answers != truth)
        return list(map(Disagreement, wrong.tolist(), *(each[wrong].tolist() for each in columns)))

    def belief(self, truth: Targets, probabilities: Outputs) -> Outputs:
        return np.asarray(probabilities[np.arange(len(truth)), truth])

    def calibrate(self, truth: Targets, logits: Outputs) -> tuple[Self, Calibration]:
        from mocnn.scores.calibration import fit_temperature  # slow to import

        return self, Calibration(temperature=fit_temperature(logits, truth) if len(truth) else 1, images=len(truth))

    def calibration_error(self, truth: Targets, probabilities: Outputs) -> float:
        from mocnn.scores.calibration import calibration_error

        return calibration_error(probabilities, truth)
