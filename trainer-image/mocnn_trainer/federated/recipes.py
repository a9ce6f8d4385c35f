"""How a site trains within one round. A family names its own in `site_recipe`."""

import math
from typing import cast

import torch
from torch import nn

from mocnn_trainer.families.base import Classifier
from mocnn_trainer.training.device import half_precision

_USUAL_MOMENTUM, _RENEWALS = 0.1, 3


class SiteRecipe:
    """It trains by Nesterov SGD, for a network that starts from random weights."""

    batch_size: int | None = None
    """In place of the data's own default."""
    warm_up = 0.0
    """The share of a round's steps over which the rate rises from nothing."""
    server_rates = 1.0, 2.0
    """The default range of the server's rate, as multiples of the given one."""
    corrects_label_skew = False
    """Whether the loss allows for how common each class is at the site."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model

    def initialise(self) -> None:
        """It is called once, at the coordinator."""

    def precision(self, device: torch.device) -> torch.dtype | None:
        # float16 would need loss scaling, which spends the first steps of each short round finding its scale.
        return torch.bfloat16 if half_precision(device) is torch.bfloat16 else None

    def begin_round(self, rate: float, progress: float) -> torch.optim.Optimizer:
        """`progress` is the share of the rounds that are done."""
        self._model.train()
        return torch.optim.SGD(self._model.parameters(), rate, momentum=0.9, nesterov=True, foreach=True)

    def pace_statistics(self, steps: int) -> None:
        """In a round of few steps, batch norm's would lag behind the weights, and make a sound rate look too high."""
        for layer in self._model.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = min(1, max(_USUAL_MOMENTUM, _RENEWALS / steps))


class FineTuning(SiteRecipe):
    """It uses Adam at a falling rate, and fixes batch norm's statistics halfway (FixBN: Zhong et al., 2023).

    Batch statistics let the backbone learn fast, but each site's differ. Fixed ones are those that the model will be
    used with, but they bear only a low rate.
    """

    batch_size = 32
    warm_up = 0.2  # Adam's moments start afresh in every round
    server_rates = 0.8, 1.25  # a longer step takes the weights away from their statistics
    corrects_label_skew = True
    _HEAD_SHARE, _BACKBONE_SHARE = 0.06, 0.014
    _FULL_RATE_PARAMETERS = 1_000_000
    _FIXED_FROM, _FIXED_SHARE = 0.5, 0.3

    def __init__(self, model: nn.Module) -> None:
        from mocnn_trainer.families.pretrained import Transferred  # timm is slow to import

        super().__init__(model)
        self._network = cast(Transferred, cast(Classifier, model).network)

    def initialise(self) -> None:
        """A random head's gradients would spoil the pretrained features."""
        for parameter in self._network.head.parameters():
            nn.init.zeros_(parameter)

    def pace_statistics(self, steps: int) -> None:
        """They start from the published ones, and so don't lag."""

    def precision(self, device: torch.device) -> torch.dtype | None:
        from mocnn_trainer.transfer.tuning import training_precision

        return training_precision(self._network.backbone, super().precision(device))

    def begin_round(self, rate: float, progress: float) -> torch.optim.Optimizer:
        network, statistics_are_fixed = self._network, progress >= self._FIXED_FROM
        self._model.train(not statistics_are_fixed)
        network.head.eval()  # centring a site's features would erase what its own classes have in common

        rate *= 1 - progress
        size = sum(each.numel() for each in network.stages.parameters())
        backbone_rate = rate * self._BACKBONE_SHARE * min(1, math.sqrt(self._FULL_RATE_PARAMETERS / size))
        if statistics_are_fixed:
            backbone_rate *= self._FIXED_SHARE
        head = {"params": network.head.parameters(), "lr": rate * self._HEAD_SHARE}
        return torch.optim.Adam([head, {"params": network.stages.parameters(), "lr": backbone_rate}], fused=True)
