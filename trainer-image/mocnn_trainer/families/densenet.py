"""DenseNet-BC (Huang et al., 2017). Its cost is worked out in mocnn.families.densenet."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocnn.api.network import Block
from mocnn.families.densenet import BOTTLENECK
from mocnn.families.outline import STEM_CHANNELS
from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.families.dense_stage import Layer, dense_stage
from mocnn_trainer.families.parts import convolution, stem


class DenseLayer(nn.Module):
    def __init__(self, channels: int, growth: int) -> None:
        super().__init__()
        self.norm1 = nn.BatchNorm2d(channels)
        self.conv1 = convolution(channels, BOTTLENECK * growth, 1)
        self.norm2 = nn.BatchNorm2d(BOTTLENECK * growth)
        self.conv2 = convolution(BOTTLENECK * growth, growth, 3)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.conv1(self.norm1(features).relu_())
        return torch.cat([features, self.conv2(self.norm2(narrow).relu_())], dim=1)


class Stage(nn.Module):
    """A stage is a dense block, and then the head or a transition to half the channels and half the side."""

    needs_float32_on_cpu = True  # dense_stage is written for it

    def __init__(self, channels: int, block: Block, *, last: bool) -> None:
        super().__init__()
        assert block.growth_rate
        widths = [channels + layer * block.growth_rate for layer in range(block.layers + 1)]
        self.layers = nn.Sequential(*(DenseLayer(width, block.growth_rate) for width in widths[:-1]))
        self.norm = nn.BatchNorm2d(widths[-1])
        self.channels = widths[-1] if last else widths[-1] // 2
        self.conv = nn.Identity() if last else convolution(widths[-1], self.channels, 1)
        self.last = last

    def forward(self, features: Tensor) -> Tensor:
        pool = features.shape[-1] if self.last else 2
        if self.training and features.is_cpu:
            # Pooling commutes with a 1×1 convolution, and leaves it a quarter of the work.
            narrowed: Tensor = self.conv(dense_stage(features, cast(Sequence[Layer], self.layers), self.norm, pool))
            return narrowed
        return functional.avg_pool2d(self.conv(self.norm(self.layers(features)).relu_()), pool)


def build(blueprint: Blueprint) -> nn.Sequential:
    parts: dict[str, nn.Module] = {"stem": stem(blueprint.image_size)}
    channels = STEM_CHANNELS
    for number, block in enumerate(blueprint.blocks, start=1):
        stage = parts[f"stage{number}"] = Stage(channels, block, last=number == len(blueprint.blocks))
        channels = stage.channels
    return nn.Sequential(OrderedDict(parts, flatten=nn.Flatten(), head=nn.Linear(channels, blueprint.classes)))
