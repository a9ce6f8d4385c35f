"""MobileNetV2 (Sandler et al., 2018). Its cost is worked out in mocnn.families.mobilenet."""

from torch import Tensor, nn

from mocnn.families.mobilenet import HEAD_EXPANSION
from mocnn.families.outline import STEM_CHANNELS
from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.families.parts import head, normalised, stem


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, width: int, expansion: int, kernel: int, stride: int) -> None:
        super().__init__()
        inner = inputs * expansion
        expand = [*normalised(inputs, inner, 1), nn.ReLU6(inplace=True)] if expansion > 1 else []
        depthwise = [*normalised(inner, inner, kernel, stride, groups=inner), nn.ReLU6(inplace=True)]
        self.branch = nn.Sequential(*expand, *depthwise, *normalised(inner, width, 1))
        self.residual = stride == 1 and inputs == width

    def forward(self, features: Tensor) -> Tensor:
        branch: Tensor = self.branch(features)
        return features + branch if self.residual else branch


def build(blueprint: Blueprint) -> nn.Sequential:
    network, channels = nn.Sequential(stem(blueprint.image_size)), STEM_CHANNELS
    for index, block in enumerate(blueprint.blocks):
        assert block.width and block.expansion and block.kernel_size  # noqa: PT018
        for layer in range(block.layers):
            stride = 2 if index > 0 and layer == 0 else 1
            network.append(InvertedResidual(channels, block.width, block.expansion, block.kernel_size, stride))
            channels = block.width
    wide = HEAD_EXPANSION * channels
    return network.extend([*normalised(channels, wide, 1), nn.ReLU6(inplace=True), head(wide, blueprint.classes)])
