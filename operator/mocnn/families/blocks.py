"""What DenseNets, ResNets and MobileNets share: variables that belong to blocks, and a formula for cost."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from mocnn.api.network import Architecture, Block, Value
from mocnn.api.ranges import BlockRanges
from mocnn.api.space import Space
from mocnn.families.base import Family
from mocnn.families.outline import Outline


class BlockFamily(Family, ABC):
    """A family whose network is a row of blocks, each with the same variables."""

    space_fields = ("blocks",)
    required_fields = ()
    default_blocks: list[dict[str, dict[str, int]]]

    @abstractmethod
    def walk(self, blocks: Sequence[Block], net: Outline) -> None:
        """Record the network's layers on `net`, from input to output."""

    def fill_defaults(self, space: Space) -> None:
        space.blocks = space.blocks or [BlockRanges.model_validate(block) for block in self.default_blocks]

    def variables(self, space: Space) -> Mapping[str, Sequence[Value]]:
        return {name: each.values for name, each in self._by_name(space.blocks or ()).items()}

    def values(self, architecture: Architecture) -> Mapping[str, Value]:
        return self._by_name(architecture.blocks or ())

    def _by_name(self, blocks: Sequence[Block | BlockRanges]) -> dict[str, Any]:
        return {
            f"block {number} {name.replace('_', ' ')}": getattr(block, name)
            for number, block in enumerate(blocks, start=1)
            for name in self.block_variables
        }

    def architecture(self, values: Mapping[str, Value]) -> Architecture:
        row, size = list(values.values()), len(self.block_variables)
        blocks = [
            dict(zip(self.block_variables, row[start : start + size], strict=True))
            for start in range(0, len(row), size)
        ]
        return Architecture.model_validate({"blocks": blocks})

    def outline(self, architecture: Architecture, image_size: int) -> Outline:
        outline = Outline(side=image_size)
        self.walk(architecture.blocks or (), outline)
        return outline


def span(least: int, most: int, **step: int) -> dict[str, int]:
    return {"min": least, "max": most, **step}
