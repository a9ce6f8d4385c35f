"""A network's cost, added up layer by layer."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

STEM_CHANNELS = 16


class Cost(NamedTuple):
    """The size of one network."""

    flops: int
    """Multiply-adds of convolutions and linear layers, for one image."""
    parameters: int


class Stem(NamedTuple):
    """The first convolution, and whether a pool follows it."""

    kernel: int
    stride: int
    pool: bool


def stem_for(image_size: int) -> Stem:
    """Larger images shrink early, so that the blocks see about as many pixels as on CIFAR."""
    if image_size > 96:
        return Stem(kernel=7, stride=2, pool=True)
    return Stem(kernel=3, stride=2 if image_size > 48 else 1, pool=False)


class Convolution(NamedTuple):
    """One convolution, as far as its cost goes."""

    inputs: int
    """Channels that one output channel reads: 1 if it is depthwise."""
    outputs: int
    kernel: int
    pixels: int


@dataclass
class Outline:
    """Records a network's layers while a family walks through it, as a batch would."""

    side: int
    channels: int = 3
    convolutions: list[Convolution] = field(default_factory=list)
    normalised: int = 0
    """Channels of all batch norms."""
    passes: list[int] = field(default_factory=list)
    """The values in each step that can't be folded into a convolution, such as a concatenation."""
    maps: list[int] = field(default_factory=list)
    """The values that each step puts out, in order."""

    def stem(self, channels: int = STEM_CHANNELS) -> None:
        stem = stem_for(self.side)
        self.convolve(channels, stem.kernel, stem.stride)
        if stem.pool:
            self.elementwise()
            self.side = math.ceil(self.side / 2)

    def convolve(
        self, outputs: int, kernel: int, stride: int = 1, *, depthwise: bool = False, norm: bool = True
    ) -> None:
        self.maps = self.maps or [self.channels * self.side**2]
        self.side = math.ceil(self.side / stride)
        self.maps.append(outputs * self.side**2)
        self.convolutions.append(Convolution(1 if depthwise else self.channels, outputs, kernel, self.side**2))
        self.channels = outputs
        if norm:
            self.normalised += outputs

    def normalise(self) -> None:
        self.normalised += self.channels
        self.elementwise()

    def elementwise(self) -> None:
        self.passes.append(self.channels * self.side**2)
        self.maps.append(self.passes[-1])

    def cost(self, classes: int) -> Cost:
        """It counts a global average pool and a linear layer on top."""
        flops = weights = self.channels * classes
        for inputs, outputs, kernel, pixels in self.convolutions:
            weights += inputs * outputs * kernel**2
            flops += inputs * outputs * kernel**2 * pixels
        return Cost(flops=flops, parameters=weights + classes + 2 * self.normalised)
