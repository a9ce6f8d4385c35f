"""The loss of a mask."""

from monai.losses.dice import DiceCELoss
from torch import Tensor

_DICE_AND_CROSS_ENTROPY = DiceCELoss(to_onehot_y=True, softmax=True)


def segmentation_loss(logits: Tensor, labels: Tensor) -> Tensor:
    loss: Tensor = _DICE_AND_CROSS_ENTROPY(logits, labels.long())
    return loss
