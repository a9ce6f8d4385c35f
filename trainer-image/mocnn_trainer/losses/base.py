"""The interface of a classifier's loss."""

from abc import ABC, abstractmethod

from torch import Tensor


class Criterion(ABC):
    """A criterion says what a classifier learns from labels, and from a teacher."""

    @abstractmethod
    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Returns the mean loss of a batch."""

    @abstractmethod
    def summed(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Over parts of the images, it adds up to their mean loss times their `weight`."""

    @abstractmethod
    def weight(self, labels: Tensor) -> Tensor | int: ...

    @abstractmethod
    def distilled(self, logits: Tensor, taught_logits: Tensor) -> Tensor:
        """Returns the mean loss against a teacher's probabilities."""

    @abstractmethod
    def pseudo_labels(self, taught_logits: Tensor) -> Tensor:
        """Returns what stands in for the labels of images that have none."""

    @abstractmethod
    def regression_targets(self, labels: Tensor) -> Tensor:
        """Returns the images × classes that a least-squares probe is fitted to."""
