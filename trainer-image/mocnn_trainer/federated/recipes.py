"""How a site trains within one round. A family names its own in `site_recipe`."""

from typing import cast

import torch
from torch import nn

from mocnn_trainer.families.base import Classifier
from mocnn_trainer.training.device import half_precision


class SiteRecipe:
    """Nesterov SGD, for a network that starts from random weights."""

    batch_size: int | None = None
    """In place of the data's own default."""
    warm_up = 0.0
    """The share of a round's steps over which the rate rises from nothing."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model

    def initialise(self) -> None:
        """Once, at the coordinator."""

    def precision(self, device: torch.device) -> torch.dtype | None:
        # float16 would need loss scaling, which spends the first steps of each short round finding its scale.
        return torch.bfloat16 if half_precision(device) is torch.bfloat16 else None

    def begin_round(self, rate: float) -> torch.optim.Optimizer:
        self._model.train()
        return torch.optim.SGD(self._model.parameters(), rate, momentum=0.9, nesterov=True, foreach=True)


class FineTuning(SiteRecipe):
    """Adam, gently on the backbone and faster on the new head."""

    batch_size = 32
    warm_up = 0.2  # Adam's moments start afresh in every round
    _HEAD_SHARE, _BACKBONE_SHARE = 0.1, 0.002

    def __init__(self, model: nn.Module) -> None:
        from mocnn_trainer.families.pretrained import Transferred  # timm is slow to import

        super().__init__(model)
        self._network = cast(Transferred, cast(Classifier, model).network)

    def initialise(self) -> None:
        """A random head's gradients would spoil the pretrained features."""
        for parameter in self._network.head.parameters():
            nn.init.zeros_(parameter)

    def precision(self, device: torch.device) -> torch.dtype | None:
        from mocnn_trainer.transfer.costs import training_precision

        return training_precision(self._network.stages, super().precision(device))

    def begin_round(self, rate: float) -> torch.optim.Optimizer:
        # Batch norm keeps its published statistics. Each site's own would differ, and their mean would suit no weights.
        self._model.eval()
        head = {"params": self._network.head.parameters(), "lr": rate * self._HEAD_SHARE}
        backbone = {"params": self._network.stages.parameters(), "lr": rate * self._BACKBONE_SHARE}
        return torch.optim.Adam([head, backbone], fused=True)
