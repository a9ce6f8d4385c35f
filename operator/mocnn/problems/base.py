"""The interface of a problem, and what a classifier's adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mocnn.api.training import Metric
from mocnn.documents.cards import ClassScore
from mocnn.scores import Labels

Targets = NDArray[Any]
"""The labels of some images, or a model's answers to them, in the form that the problem gives them."""
Outputs = NDArray[np.float32]
"""Images × classes. Where a method doesn't name logits or probabilities, it takes either."""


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
    thresholds: list[float] | None = None
    """The probability from which each class is answered, where the classes don't compete."""

    @abstractmethod
    def targets(self, labels: Sequence[Collection[int]], classes: int) -> Targets:
        """From the numbers of each image's classes."""

    @abstractmethod
    def classes_in(self, target: Targets) -> list[int]:
        """Returns the numbers of the classes in one image's label or answer."""

    @abstractmethod
    def probabilities(self, logits: Outputs) -> Outputs: ...

    @abstractmethod
    def interval(self, truth: Targets, outputs: Outputs, scenes: Labels | None = None) -> tuple[float, float]:
        """Returns the 95% interval of the score. The shots of a scene count as one draw."""

    @abstractmethod
    def gain_interval(self, truth: Targets, before: Outputs, after: Outputs, scenes: Labels) -> tuple[float, float]:
        """Returns the 95% interval of a change in score on the same images."""

    @abstractmethod
    def per_class(self, classes: list[str], truth: Targets, probabilities: Outputs) -> list[ClassScore]: ...
