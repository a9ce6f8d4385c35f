"""Each image has any number of classes."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from mocnn.documents.cards import Calibration, ClassScore
from mocnn.images.heatmap import Heat, heat_of
from mocnn.problems.base import Classification, Disagreement, Hits, Outputs, Targets
from mocnn.scores import Labels, precision
from mocnn.scores.precision import Ranking
from mocnn.scores.thresholds import fit_thresholds

_DRAWS = 32
"""Of the labels, for an expected score."""


class MultiLabel(Classification):
    """Each class has its own sigmoid and its own threshold. A target is a row of 0 and 1."""

    metric = "meanAveragePrecision"
    activation = "Sigmoid"
    is_local = True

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

    def heat(self, heatmaps: Outputs, answer: int) -> Heat:
        """Other classes are no rivals, so a place is set against the class's own mean over the image."""
        own = heatmaps[answer]
        return heat_of(np.stack([own, np.full_like(own, own.mean())]), 0)

    def score(self, truth: Targets, outputs: Outputs) -> float:
        return min(1.0, round(Ranking(truth, outputs).mean(), 10))

    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        return precision.interval(truth, outputs, np.arange(len(truth)) if scenes is None else scenes)

    def gain_interval(self, truth: Targets, before: Outputs, after: Outputs, scenes: Labels) -> tuple[float, float]:
        """Returns the 95% interval of a change in score on the same images."""
        return precision.gain_interval(truth, before, after, scenes)

    def expected_loss(self, calibrated: Outputs, other: Outputs) -> float:
        rng = np.random.default_rng(0)
        draws = (rng.random(calibrated.shape) < calibrated for _ in range(_DRAWS))
        return sum(self.score(truth, calibrated) - self.score(truth, other) for truth in draws) / _DRAWS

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

    def hits(self, truth: Targets, outputs: Outputs) -> Hits:
        """A class that n images have is found in the n that rank highest for it, which takes no threshold."""
        (images, classes), present = np.nonzero(truth), truth.sum(axis=0, dtype=np.int64)
        # A tie counts against it, or outputs that are all alike would find everything.
        first_left_out = np.sort(-outputs, axis=0)[present.clip(max=len(truth) - 1), np.arange(len(present))]
        found = (-outputs < first_left_out) | (present == len(truth))
        return Hits(classes, found[images, classes], float(present @ present / len(truth) / max(1, len(images))))

    def disagreements(self, truth: Targets, probabilities: Outputs) -> list[Disagreement]:
        found = []
        for image, subject in np.argwhere(self.answers(probabilities) != truth).tolist():
            present, absent = (
                (subject, probabilities.item(image, subject)),
                (None, 1 - probabilities.item(image, subject)),
            )
            label, answer = (present, absent) if truth[image, subject] else (absent, present)
            found.append(Disagreement(image, *label, *answer))
        return found

    def belief(self, truth: Targets, probabilities: Outputs) -> Outputs:
        return np.asarray(np.where(truth, probabilities, 1 - probabilities).min(axis=1))

    def calibrate(self, truth: Targets, logits: Outputs) -> tuple[Self, Calibration]:
        from mocnn.scores.platt import fit_scaling  # slow to import

        temperature, offsets = fit_scaling(truth, logits) if truth.any() else (1, None)
        calibration = Calibration(temperature=temperature, offsets=offsets, images=len(truth))
        return type(self)(fit_thresholds(truth, self.probabilities(calibration.applied(logits)))), calibration

    def calibration_error(self, truth: Targets, probabilities: Outputs) -> float:
        from mocnn.scores.platt import calibration_error

        return calibration_error(truth, probabilities)
