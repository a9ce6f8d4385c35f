"""ResNet (He et al., 2016) of basic blocks, with its own depth and width in each stage."""

from collections.abc import Sequence

from mocnn.api.network import Block
from mocnn.families.blocks import BlockFamily, span
from mocnn.families.outline import Outline


class ResNet(BlockFamily):
    """Stages of basic residual blocks."""

    name = "resnet"
    network = "mocnn_trainer.families.resnet:build"
    block_variables = ("layers", "width")
    default_blocks = [{"layers": span(1, 4), "width": span(least, 6 * least, step=8)} for least in (8, 16, 32, 64)]

    def walk(self, blocks: Sequence[Block], net: Outline) -> None:
        for index, block in enumerate(blocks):
            assert block.width
            if index == 0:
                net.stem(block.width)
            for layer in range(block.layers):
                if index > 0 and layer == 0:
                    before = net.side, net.channels
                    net.convolve(block.width, 1, stride=2)  # the shortcut
                    net.side, net.channels = before
                net.convolve(block.width, 3, stride=2 if index > 0 and layer == 0 else 1)
                net.convolve(block.width, 3)
