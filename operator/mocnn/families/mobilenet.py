"""MobileNetV2 (Sandler et al., 2018), with its own depth, width, expansion and kernel size in each stage."""

from collections.abc import Sequence

from mocnn.api.network import Block
from mocnn.families.blocks import BlockFamily, span
from mocnn.families.outline import Outline

HEAD_EXPANSION = 4


class MobileNet(BlockFamily):
    """Stages of inverted residual blocks."""

    name = "mobilenet"
    network = "mocnn_trainer.families.mobilenet:build"
    block_variables = ("layers", "width", "expansion", "kernel_size")
    default_blocks = [
        {
            "layers": span(1, 4),
            "width": span(least, 5 * least, step=8),
            "expansion": span(1, 6),
            "kernel_size": span(3, 7),
        }
        for least in (8, 16, 24, 48)
    ]

    def walk(self, blocks: Sequence[Block], net: Outline) -> None:
        net.stem()
        for index, block in enumerate(blocks):
            assert block.width and block.expansion and block.kernel_size  # noqa: PT018
            for layer in range(block.layers):
                if block.expansion > 1:
                    net.convolve(net.channels * block.expansion, 1)
                net.convolve(
                    net.channels, block.kernel_size, stride=2 if index > 0 and layer == 0 else 1, depthwise=True
                )
                net.convolve(block.width, 1)
        net.convolve(HEAD_EXPANSION * net.channels, 1)
