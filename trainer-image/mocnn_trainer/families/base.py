"""Builds the network of any family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

import torch
from torch import Tensor, nn

from mocnn.api.network import Architecture, Block, Value
from mocnn.api.space import Space
from mocnn.documents.assets import Asset
from mocnn.documents.dataset import Dataset
from mocnn.documents.plan import Shape
from mocnn.families.base import FAMILIES
from mocnn.families.outline import Cost
from mocnn_trainer.context import Context
from mocnn_trainer.families.measure import measure
from mocnn_trainer.tasks.assets import asset_file


@dataclass(frozen=True)
class Blueprint:
    """A blueprint holds all that a family needs to build one network."""

    family: str
    architecture: Architecture | None
    image_size: int
    """The side of the prepared images."""
    classes: int
    channels: int = 3
    asset: Asset | None = None
    asset_file: Path | None = None

    @property
    def blocks(self) -> list[Block]:
        return (self.architecture.blocks if self.architecture else None) or []

    @property
    def variables(self) -> dict[str, Value]:
        return (self.architecture.variables if self.architecture else None) or {}

    @property
    def resolution(self) -> int:
        return FAMILIES[self.family].input_size(self.architecture, self.image_size)

    @property
    def input_size(self) -> int:
        """A network that works on more pixels than its images have enlarges them itself, and so never sees sharper."""
        return min(self.resolution, self.image_size)

    def build(self) -> nn.Module:
        """The network goes from normalised inputs to logits."""
        network: nn.Module = resolve_name(FAMILIES[self.family].network)(self)
        return network


def blueprints_of(
    space: Space, image_size: int, classes: int, assets: Mapping[str, Asset], context: Context
) -> Callable[[Architecture], Blueprint]:
    """Fetches the space's assets once, and returns what gives each of its networks a blueprint."""
    files = {name: asset_file(asset, context) for name, asset in assets.items()}

    def blueprint(architecture: Architecture) -> Blueprint:
        name = FAMILIES[space.family].asset_name(architecture, space.model) or ""
        shape = space.family, architecture, image_size, classes
        return Blueprint(*shape, asset=assets.get(name), asset_file=files.get(name))

    return blueprint


class Classifier(nn.Module):
    """A classifier maps RGB in 0..1 to logits.

    It normalises inside, so that whoever deploys it can't get that wrong.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, blueprint: Blueprint, mean: Sequence[float] = (0.5,) * 3, std: Sequence[float] = (0.25,) * 3
    ) -> None:
        super().__init__()
        self.network, self.input_shape = blueprint.build(), (3, blueprint.input_size, blueprint.input_size)
        mean, std = getattr(self.network, "normalisation", (mean, std))  # pretrained weights expect their own
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))

    @classmethod
    def of(cls, shape: Shape, dataset: Dataset, context: Context) -> Self:
        """It is seeded, and ready to train on the task's device."""
        torch.manual_seed(shape.seed)
        sizes = dataset.image_size, len(dataset.classes)
        file = asset_file(shape.asset, context)
        blueprint = Blueprint(shape.family, shape.architecture, *sizes, asset=shape.asset, asset_file=file)
        model = cls(blueprint, dataset.mean, dataset.std)
        model.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return model

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network(self.normalise(images))
        return logits

    def measure(self) -> Cost:
        return measure(self, self.input_shape)
