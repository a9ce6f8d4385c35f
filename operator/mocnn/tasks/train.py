"""What the two training tasks share."""

from typing import ClassVar, Self

from pydantic import model_validator

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.training import Metric
from mocnn.documents.assets import Asset
from mocnn.store import keys
from mocnn.tasks.base import Task

TRAINER_BEHAVIOUR = 1
"""Part of every training's cache key. Raise it whenever the same task would give a different result."""


class Teacher(Model):
    """A stronger network of the same family, to distil from."""

    architecture: Architecture
    asset: Asset


class Train(Task):
    """Trains one network on a prepared dataset."""

    key_fields: ClassVar[tuple[str, ...]] = (
        *("dataset_digest", "family", "architecture", "asset_digest", "teacher"),
        *("recipe", "epochs", "seconds", "metric", "seed", "image", "behaviour"),
    )
    takes_gpu = True

    dataset_digest: str
    family: str
    architecture: Architecture
    asset: Asset | None = None
    asset_digest: str | None = None
    """Of the asset, only its content counts toward the key."""
    epochs: int | None = None
    """The length that the search planned, if it is not the recipe's own."""
    seconds: float | None = None
    """Under a time limit, the most that training may take. The schedule is shortened to end by then."""
    teacher: Teacher | None = None
    metric: Metric
    seed: int
    behaviour: int = TRAINER_BEHAVIOUR

    @model_validator(mode="after")
    def _pin_asset(self) -> Self:
        self.asset_digest = self.asset.digest if self.asset else None
        return self

    def downloads(self) -> list[str]:
        return [keys.images(self.dataset_digest, split) for split in ("train", "validation")]
