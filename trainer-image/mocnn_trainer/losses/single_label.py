"""The loss of classes that compete."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor
from torch.nn import functional

from mocnn_trainer.losses.base import Criterion


@dataclass(frozen=True)
class CrossEntropy(Criterion):
    """It is the cross-entropy of a softmax."""

    smoothing: float = 0
    class_weights: Tensor | None = None
    is_balanced: bool = False

    @classmethod
    def of(cls, labels: Tensor, classes: int, smoothing: float, *, is_balanced: bool) -> Self:
        """If balanced, every class has the same weight in all. A sample of the images may lack some."""
        counts = labels.bincount(minlength=classes).clamp(min=1).float()
        return cls(smoothing, 1 / counts if is_balanced else counts.new_ones(classes), is_balanced)

    def __call__(self, logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
        weights, smoothing = self.class_weights, self.smoothing
        return functional.cross_entropy(logits, labels, weights, reduction=reduction, label_smoothing=smoothing)

    def summed(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self(logits, labels, "sum")

    def weight(self, labels: Tensor) -> Tensor | int:
        return len(labels) if self.class_weights is None else self.class_weights[labels].sum()

    def distilled(self, logits: Tensor, taught_logits: Tensor) -> Tensor:
        return CrossEntropy()(logits, taught_logits.softmax(dim=1))

    def pseudo_labels(self, taught_logits: Tensor) -> Tensor:
        return taught_logits.argmax(dim=1)

    def regression_targets(self, labels: Tensor) -> Tensor:
        targets = functional.one_hot(labels).float()
        return targets / targets.sum(dim=0).clamp(min=1).sqrt() if self.is_balanced else targets
