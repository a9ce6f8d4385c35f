"""The loss of classes that don't compete."""

from torch import Tensor
from torch.nn import functional

from mocnn_trainer.losses.base import Criterion


class BinaryCrossEntropy(Criterion):
    """It is summed over the classes, which gives it a softmax's scale beside a penalty or a teacher's features."""

    def __init__(self, images: int) -> None:
        # Each class gets half an image's worth, or the bias of one that a sample lacks would sink without end.
        self._least_target = 1 / (2 * images + 2)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.summed(logits, labels) / len(labels)

    def summed(self, logits: Tensor, labels: Tensor) -> Tensor:
        targets = labels.to(logits.dtype).clamp(min=self._least_target)
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")

    def weight(self, labels: Tensor) -> int:
        return len(labels)

    def distilled(self, logits: Tensor, taught_logits: Tensor) -> Tensor:
        return self(logits, taught_logits.sigmoid())

    def pseudo_labels(self, taught_logits: Tensor) -> Tensor:
        """They are soft, as a cut at one half would drop most of a rare class."""
        return taught_logits.sigmoid()

    def regression_targets(self, labels: Tensor) -> Tensor:
        return labels.float()
