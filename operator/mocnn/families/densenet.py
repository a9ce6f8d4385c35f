"""DenseNet-BC (Huang et al., 2017), with its own depth and growth rate in each block."""

import math
from collections.abc import Sequence

from mocnn.api.errors import InputError
from mocnn.api.network import Block
from mocnn.families.blocks import BlockFamily, span
from mocnn.families.outline import Outline

BOTTLENECK = 4


class DenseNet(BlockFamily):
    """Dense blocks, with the paper's ranges by default."""

    name = "densenet"
    network = "mocnn_trainer.families.densenet:build"
    block_variables = ("layers", "growth_rate")
    default_blocks = [{"layers": span(4, most), "growth_rate": span(8, 32)} for most in (6, 12, 24, 16)]

    def walk(self, blocks: Sequence[Block], net: Outline) -> None:
        image_size = net.side
        net.stem()
        most = 1 + int(math.log2(net.side))
        if len(blocks) > most:
            raise InputError(
                "ImagesTooSmall",
                f"Images of {image_size} pixels allow at most {most} blocks, since each block after the "
                f"first halves them, and there are {len(blocks)}. "
                "Use fewer blocks or raise dataset.imageSize.",
            )
        for index, block in enumerate(blocks):
            assert block.growth_rate
            if index > 0:
                net.convolve(net.channels // 2, 1, norm=False)
                net.side //= 2
            for _ in range(block.layers):
                kept = net.channels
                net.normalise()
                net.convolve(BOTTLENECK * block.growth_rate, 1)
                net.convolve(block.growth_rate, 3, norm=False)
                net.channels += kept
                net.elementwise()
            net.normalise()
