"""What the families share."""

from torch import nn

from mocnn.families.outline import STEM_CHANNELS, stem_for


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    return layer


def normalised(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [convolution(inputs, outputs, kernel, stride, groups), nn.BatchNorm2d(outputs)]


def stem(image_size: int, channels: int = STEM_CHANNELS) -> nn.Sequential:
    kernel, stride, pool = stem_for(image_size)
    pooling = [nn.MaxPool2d(3, stride=2, padding=1)] if pool else []
    return nn.Sequential(*normalised(3, channels, kernel, stride), nn.ReLU(inplace=True), *pooling)


def head(channels: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
