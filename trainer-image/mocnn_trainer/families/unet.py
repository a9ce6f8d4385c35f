"""The 3D U-Net of the supplement to Auto-FedRL (tables 1 and 2), with a stem of stride 1 and added skips."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from mocnn_trainer.families.base import Blueprint

_WIDTHS = (16, 32, 64, 128, 256)


class Residual3d(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = _convolution(inputs, outputs, stride)
        self.shortcut = nn.Conv3d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        total: Tensor = self.branch(features) + self.shortcut(features)
        return total


class UNet3d(nn.Module):
    """It maps standardised volumes, N×C×D×H×W with sides that are multiples of 16, to each voxel's logits."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.stem = _convolution(channels, _WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(Residual3d(narrow, wide, 2), Residual3d(wide, wide, 1)) for narrow, wide in pairwise(_WIDTHS)
        )
        self.up = nn.ModuleList(_convolution(wide, narrow) for wide, narrow in pairwise(reversed(_WIDTHS)))
        self.head = nn.Conv3d(_WIDTHS[0], classes, 3, padding=1)

    def forward(self, volumes: Tensor) -> Tensor:
        features, skips = self.stem(volumes), []
        for stage in self.down:
            skips.append(features)
            features = stage(features)
        for stage in self.up:
            features = functional.interpolate(stage(features), scale_factor=2) + skips.pop()
        logits: Tensor = self.head(features)
        return logits


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False), nn.InstanceNorm3d(outputs, affine=True), nn.ReLU()
    )


def build(blueprint: Blueprint) -> UNet3d:
    return UNet3d(blueprint.channels, blueprint.classes)
