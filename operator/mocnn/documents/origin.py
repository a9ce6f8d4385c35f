"""What a retraining takes from the search that it starts from."""

from typing import Self

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest
from mocnn.api.space import Space
from mocnn.documents.dataset import Dataset
from mocnn.documents.results import Fraction, TrainedNetwork
from mocnn.documents.survey import Survey


class Ancestor(Model):
    """The images of an earlier search, and which of them its networks trained on."""

    name: str
    dataset: Dataset
    held_out: Fraction
    """The share of its validation split that none of those networks has seen."""
    seed: int
    was_named: bool
    """The user asked to start from it, so that is done even if no image has changed."""


class Inherited(Model):
    """A shape that did well, with the network that a retraining of it starts from."""

    architecture: Architecture
    network: TrainedNetwork | None = None
    picked_by: list[ModelRequest] = []


class Origin(Model):
    """An origin is all that a search keeps of an earlier one."""

    ancestor: Ancestor
    space: Space
    survey: Survey | None = None
    """What its probes found, without the measurements of its networks."""
    inherited: list[Inherited]
    """The costliest first."""
    previous: Self | None = None
    """The earlier search's own origin. If no image has changed, starting from that repeats it from the cache."""

    @property
    def choices(self) -> list[Self]:
        return [self, self.previous] if self.previous else [self]

    @property
    def networks(self) -> list[TrainedNetwork]:
        return [each.network for each in self.inherited if each.network]
