"""The interface of a problem, and what a classifier's adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mocnn.api.training import Metric
from mocnn.documents.cards import Calibration, ClassScore
from mocnn.images.heatmap import Heat
from mocnn.scores import Labels

Targets = NDArray[Any]
"""The labels of some images, or a model's answers to them, in the form that the problem gives them."""
Outputs = NDArray[np.float32]
"""A classifier's are images × classes. Where a method doesn't name logits or probabilities, it takes either."""


class Hits(NamedTuple):
    """Hits give each label that some images have its class, and say whether a model found it."""

    classes: Labels
    found: NDArray[np.bool_]
    chance: float
    """The share that can be found without looking."""


class Disagreement(NamedTuple):
    """It pairs an image's label with a model's answer in its place. None stands for the other's absence."""

    image: int
    label: int | None
    label_probability: float
    answer: int | None
    answer_probability: float

    @property
    def subject(self) -> tuple[int, float]:
        """Returns the class in question, with its probability: the one answered, or else the one missed."""
        if self.answer is not None:
            return self.answer, self.answer_probability
        assert self.label is not None
        return self.label, self.label_probability


class Problem(ABC):
    """A problem says how a network's outputs become answers, and how good they are."""

    @abstractmethod
    def answers(self, probabilities: Outputs) -> Targets: ...

    @abstractmethod
    def score(self, truth: Targets, outputs: Outputs) -> float:
        """Returns the metric, from 0 to 1."""


class Classification(Problem):
    """A classification gives classes to whole images. Its `probabilities` and `answers` also take a single row."""

    metric: Metric
    activation: str
    """The ONNX operator that does what `probabilities` does."""
    is_local = False
    """A label may rest on a small part of the image, which a close crop would cut out."""
    thresholds: list[float] | None = None
    """The probability from which each class is answered, where the classes don't compete."""

    # Targets and answers

    @abstractmethod
    def targets(self, labels: Sequence[Collection[int]], classes: int) -> Targets:
        """Makes them from the numbers of each image's classes."""

    @abstractmethod
    def classes_in(self, target: Targets) -> list[int]:
        """Returns the numbers of the classes in one image's label or answer."""

    @abstractmethod
    def probabilities(self, logits: Outputs) -> Outputs: ...

    @abstractmethod
    def heat(self, heatmaps: Outputs, answer: int) -> Heat:
        """Returns where one image speaks for a class, given each class's logit by place."""

    # Scores

    @abstractmethod
    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        """Returns the 95% interval of the score. The shots of a scene count as one draw."""

    @abstractmethod
    def expected_loss(self, calibrated: Outputs, other: Outputs) -> float:
        """Returns the score that the other probabilities give up, if the first are true. Labels would be noisier."""

    @abstractmethod
    def per_class(self, classes: list[str], truth: Targets, probabilities: Outputs) -> list[ClassScore]: ...

    def confusion(self, truth: Targets, outputs: Outputs) -> list[tuple[int, int, int]]:
        """Returns (true class, answer, images) for each pair that occurs, where one class can be taken for another."""
        return []

    @abstractmethod
    def hits(self, truth: Targets, outputs: Outputs) -> Hits:
        """The outputs may be on any scale."""

    @abstractmethod
    def disagreements(self, truth: Targets, probabilities: Outputs) -> list[Disagreement]: ...

    @abstractmethod
    def belief(self, truth: Targets, probabilities: Outputs) -> Outputs:
        """Returns, for each image, the probability of the least likely thing that its labels say."""

    # Calibration

    @abstractmethod
    def calibrate(self, truth: Targets, logits: Outputs) -> tuple[Self, Calibration]:
        """Returns the problem with its thresholds, and what the logits need. There may be no images."""

    @abstractmethod
    def calibration_error(self, truth: Targets, probabilities: Outputs) -> float: ...
