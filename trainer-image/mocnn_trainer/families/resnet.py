"""ResNet (He et al., 2016). Its cost is worked out in mocnn.families.resnet."""

from torch import Tensor, nn

from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.families.parts import head, normalised, stem


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *normalised(inputs, width, 3, stride), nn.ReLU(inplace=True), *normalised(width, width, 3)
        )
        self.shortcut = nn.Sequential(*normalised(inputs, width, 1, stride)) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        total: Tensor = self.branch(features) + self.shortcut(features)
        return total.relu_()


def build(blueprint: Blueprint) -> nn.Sequential:
    network, channels = nn.Sequential(), 0
    for index, block in enumerate(blueprint.blocks):
        assert block.width
        if index == 0:
            network.append(stem(blueprint.image_size, channels := block.width))
        for layer in range(block.layers):
            network.append(Residual(channels, block.width, stride=2 if index > 0 and layer == 0 else 1))
            channels = block.width
    return network.append(head(channels, blueprint.classes))
