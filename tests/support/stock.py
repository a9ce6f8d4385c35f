"""DenseNet-BC from stock modules, as a user would write it: what the trainer's is tested and timed against."""

import torch
from torch import nn

from mocnn.families.outline import stem_for


class Layer(nn.Module):
    def __init__(self, channels, growth):
        super().__init__()
        self.norm1, self.conv1 = nn.BatchNorm2d(channels), nn.Conv2d(channels, 4 * growth, 1, bias=False)
        self.norm2, self.conv2 = nn.BatchNorm2d(4 * growth), nn.Conv2d(4 * growth, growth, 3, padding=1, bias=False)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        return torch.cat([x, self.conv2(self.relu(self.norm2(self.conv1(self.relu(self.norm1(x))))))], 1)


def stock_densenet(architecture, image_size, classes):
    """Its parameters and buffers come in the same order as the trainer's."""
    stem, channels = stem_for(image_size), 16
    parts = [
        nn.Conv2d(3, 16, stem.kernel, stem.stride, stem.kernel // 2, bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(True),
    ]
    parts += [nn.MaxPool2d(3, 2, 1)] if stem.pool else []
    for number, block in enumerate(architecture.blocks, start=1):
        for _ in range(block.layers):
            parts.append(Layer(channels, block.growth_rate))
            channels += block.growth_rate
        parts += [nn.BatchNorm2d(channels), nn.ReLU(True)]
        if number < len(architecture.blocks):
            parts += [nn.Conv2d(channels, channels // 2, 1, bias=False), nn.AvgPool2d(2)]
            channels //= 2
    return nn.Sequential(*parts, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))


def as_stock(network, architecture, image_size, classes):
    stock = stock_densenet(architecture, image_size, classes)
    stock.load_state_dict(dict(zip(stock.state_dict(), network.state_dict().values(), strict=True)))
    return stock
