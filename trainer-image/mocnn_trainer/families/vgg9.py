"""VGG-9, as in table 3 of the supplement to Auto-FedRL (Guo et al., 2022)."""

from torch import nn

from mocnn.api.errors import InputError
from mocnn_trainer.families.base import Blueprint


def build(blueprint: Blueprint) -> nn.Sequential:
    image_size, classes = blueprint.image_size, blueprint.classes
    if image_size < 8:
        raise InputError("ImagesTooSmall", "VGG-9 needs images of 8 pixels or more. Raise dataset.imageSize.")
    network = nn.Sequential(
        *_block(3, 32, 64),
        *_block(64, 128, 128),
        nn.Dropout2d(0.05),
        *_block(128, 256, 256),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(256 * (image_size // 8) ** 2, 512),
        nn.ReLU(inplace=True),
        nn.Linear(512, 512),
        nn.ReLU(inplace=True),
        nn.Dropout(0.1),
        nn.Linear(512, classes),
    )
    for layer in network[:-1]:
        if isinstance(layer, nn.Conv2d | nn.Linear):  # with no batch norm, torch's default start fades with depth
            nn.init.kaiming_normal_(layer.weight)
    return network


def _block(inputs: int, middle: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, middle, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(middle, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
    ]
