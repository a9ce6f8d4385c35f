"""A small vision transformer, for manifests/custom.yaml to search."""

import torch
from torch import Tensor, nn

PATCHES_PER_SIDE = 4


class VisionTransformer(nn.Module):
    """Cuts an image into a grid of patches, lets them attend to each other, and classifies their mean."""

    def __init__(self, classes: int, image_size: int, width: int, depth: int, activation: str) -> None:
        super().__init__()
        patch = image_size // PATCHES_PER_SIDE
        self.embed = nn.Conv2d(3, width, patch, stride=patch)
        self.position = nn.Parameter(0.2 * torch.randn((image_size // patch) ** 2, width))
        settings = {"dropout": 0.0, "activation": activation, "batch_first": True, "norm_first": True}
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, 2, 2 * width, **settings) for _ in range(depth))
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.embed(images).flatten(2).transpose(1, 2) + self.position
        return self.head(self.layers(tokens).mean(dim=1))


def build(*, classes: int, image_size: int, width: int, depth: int, activation: str) -> nn.Module:
    return VisionTransformer(classes, image_size, width, depth, activation)
