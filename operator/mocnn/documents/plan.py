"""A plan holds all that decides a network's weights."""

from typing import Self

from pydantic import Field, model_validator

from mocnn.api.base import Model, digest
from mocnn.api.network import Architecture
from mocnn.api.training import Metric
from mocnn.documents.assets import Asset
from mocnn.documents.files import StoredFile
from mocnn.documents.results import Fraction, Recipe, TrainedNetwork


class Teacher(Model):
    """A stronger network to distil from. Its head is fitted to just the images that its student trains on."""

    architecture: Architecture
    asset: Asset
    weights: StoredFile | None = None
    """They are those of a fine-tuned candidate. By default it is the frozen backbone."""


class Shape(Model):
    """A shape says which network to build, and for which images."""

    dataset_digest: str
    family: str
    architecture: Architecture
    asset: Asset | None = None
    metric: Metric
    seed: int

    @property
    def digest(self) -> str:
        """Of an asset, only the content counts."""
        return digest(self.model_copy(update={"asset": None}), self.asset and self.asset.digest)


class Plan(Model):
    """A plan has every default resolved, so its digest names the weights that it yields."""

    shape: Shape
    held_out: Fraction = 1
    """The share of each class's validation images that it doesn't train on. A smaller share is part of a larger one."""
    parent: TrainedNetwork | None = None
    """The network that it continues or is cut from. By default it starts from the asset, or from random weights."""
    recipe: Recipe
    epochs: float = Field(gt=0)
    teacher: Teacher | None = None

    @model_validator(mode="after")
    def _holds_out_only_unseen_images(self) -> Self:
        if self.parent and self.held_out > self.parent.held_out:
            raise ValueError("a plan can't hold out images that its parent has trained on")
        return self

    @property
    def inputs(self) -> list[StoredFile]:
        """The weights of other networks that it reads."""
        return [each.weights for each in (self.parent, self.teacher) if each and each.weights]

    @property
    def digest(self) -> str:
        start = self.parent and self.parent.weights and self.parent.weights.checksum
        return digest(self.shape.digest, float(self.held_out), start, self.recipe, float(self.epochs), self.teacher)
