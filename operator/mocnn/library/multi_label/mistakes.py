"""The images on which a multi-label model misses a class, or raises a false alarm."""

from collections.abc import Iterable

import numpy as np

from mocnn.api.base import Model
from mocnn.api.text import printable
from mocnn.datasets.collection import Sample
from mocnn.library.tables import TextTable, percent
from mocnn.problems import Outputs, Targets


class Mistake(Model):
    """A mistake is an image whose answer is not exactly its labels."""

    image: str
    labels: list[str]
    misses: dict[str, float]
    false_alarms: dict[str, float]
    """Both give each class's probability."""

    @property
    def confidence(self) -> float:
        """How sure the model was of what it got most wrong."""
        return max([*(1 - each for each in self.misses.values()), *self.false_alarms.values()])


def mistakes_in(
    samples: list[Sample], classes: list[str], truth: Targets, answers: Targets, probabilities: Outputs
) -> dict[int, Mistake]:
    """By the image's number, the most confident first."""

    def named(at: int, chosen: Targets) -> dict[str, float]:
        return {classes[each]: round(probabilities.item(at, each), 4) for each in np.flatnonzero(chosen).tolist()}

    found = {
        at: Mistake(
            image=printable(samples[at].path),
            labels=list(named(at, truth[at])),
            misses=named(at, truth[at] > answers[at]),
            false_alarms=named(at, truth[at] < answers[at]),
        )
        for at in np.flatnonzero((truth != answers).any(axis=1)).tolist()
    }
    return dict(sorted(found.items(), key=lambda entry: -entry[1].confidence))


def mistake_table(mistakes: Iterable[Mistake]) -> TextTable:
    rows = [(each.image, ", ".join(each.labels), _listed(each.misses), _listed(each.false_alarms)) for each in mistakes]
    return TextTable(["image", "labels", "missed", "false alarms"], rows)


def _listed(probabilities: dict[str, float]) -> str:
    return ", ".join(f"{name} {percent(probability)}" for name, probability in probabilities.items())
