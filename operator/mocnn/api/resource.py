"""What every kind of resource has."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import ConfigDict

from mocnn.api.base import Model, Spec
from mocnn.api.dataset import DatasetSpec
from mocnn.api.family import NetworkSection
from mocnn.api.trainer import ObjectName, Trainer

LABEL = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"


class Metadata(Model):
    """The fields of a resource's metadata that mocnn uses."""

    model_config = ConfigDict(extra="ignore")

    name: ObjectName
    namespace: str = ""
    uid: str = ""
    generation: int = 0


class ResourceSpec(Spec):
    """What the engine and `mocnn run` need from the spec of any kind."""

    trains_together: ClassVar[bool] = False
    """Whether its trainings wait for each other, and so must all run at once."""

    if TYPE_CHECKING:  # each kind declares these itself, with its own description
        suspend: bool
        trainer: Trainer

    @property
    @abstractmethod
    def slots(self) -> int:
        """The most tasks that run at once."""

    @property
    def trainings(self) -> int:
        """The most of those that take a device."""
        return self.slots

    @abstractmethod
    def datasets(self) -> dict[str, DatasetSpec]:
        """Returns them by their place in the manifest."""

    @abstractmethod
    def networks(self) -> dict[str, NetworkSection]:
        """The sections that say what to train, by their place in the manifest."""

    @abstractmethod
    def fit_to_machine(self, workers: int) -> None:
        """Adapt to `mocnn run` with this many trainings at once, or raise InputError."""


class Resource(Spec):
    """A custom resource, without its status."""

    plural: ClassVar[str]

    api_version: Literal["mocnn.io/v1alpha1"]
    kind: str
    metadata: Metadata
    spec: ResourceSpec
