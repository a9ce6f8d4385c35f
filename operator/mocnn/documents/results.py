"""What a training yields, and what the augmentation trial does."""

from typing import Annotated, Literal

from pydantic import Field

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.training import Augmentation
from mocnn.documents.assets import Asset
from mocnn.documents.base import Stored
from mocnn.documents.files import StoredFile

Fraction = Annotated[float, Field(ge=0, le=1)]
RecipeName = Literal["fast", "fineTune", "frozen", "paperCandidate", "paper"]


class Recipe(Model):
    """A recipe says how weights are updated. A setting that it doesn't use is None."""

    name: RecipeName = Field(default="paper", alias="recipe")
    """Earlier formats left the paper's recipe unnamed."""
    batch_size: int | None = None
    learning_rate: float | None = None
    augmentation: str | None = None
    patience: int | None = None

    @property
    def settings(self) -> tuple[int, float, str]:
        """Every recipe that takes steps has these three."""
        assert self.batch_size and self.learning_rate and self.augmentation  # noqa: PT018
        return self.batch_size, self.learning_rate, self.augmentation


class TrainingSummary(Recipe):
    """A summary says what happened in one training. Earlier formats recorded only the settings that were given."""

    architecture: Architecture | None = None
    epochs: float | None = None
    """These were planned. For a frozen network, it is the share of the images that its head was fitted on."""
    images: int | None = None
    steps: int | None = None
    planned_steps: int | None = None
    deadline: float | None = None
    """The seconds that it was allowed, if they ended it before its steps were done."""
    validation_accuracy: Fraction | None = None
    """It is None if the network has trained on validation images."""

    @property
    def epochs_done(self) -> float:
        return (self.epochs or 0) * ((self.steps or 0) / self.planned_steps if self.planned_steps else 1)

    @property
    def shortfall(self) -> str | None:
        if self.deadline is not None:
            return f"Time ran out after {self.steps:,} of its {self.planned_steps:,} steps. Raise timeLimit to go on."
        if self.name == "frozen" and self.epochs and self.epochs < 1:
            return f"There was time to fit its head on only {self.epochs:.0%} of the images. Raise timeLimit for all."
        return None


class TrainedNetwork(Stored):
    """A network as a training left it."""

    accuracy: Fraction
    """It is scored on its held-out images, and is 0 if there are none."""
    held_out: Fraction = 1
    """The share of the validation split that neither it nor an ancestor has trained on."""
    parent_accuracy: Fraction | None = None
    """Its parent's score on those same images, if the two have one shape."""
    weights: StoredFile | None = None
    """The file also holds its logits for the held-out images. It is None if the weights were not kept."""
    can_teach: bool = False
    """The file also holds its features of every image but the test split's."""
    is_inherited: bool = False
    """An earlier search trained it, and its figures are of that search's images and classes."""
    lineage: list[TrainingSummary] = []
    """Its ancestors' trainings, and then its own."""
    teacher: Asset | None = None
    flops: int = Field(gt=0)
    parameters: int = Field(gt=0)
    train_seconds: float = Field(ge=0)
    warm_up_seconds: float | None = Field(default=None, ge=0)
    """On a GPU, so many of those went to loading and to choosing kernels, and say nothing of its pace."""
    device: str
    losses: list[float]
    accuracies: list[Fraction]
    """The training loss and held-out accuracy of each epoch. Where that is costly, only the last is scored."""

    @property
    def shortfall(self) -> str | None:
        return self.lineage[-1].shortfall if self.lineage else None

    @property
    def architecture(self) -> Architecture | None:
        """It is None in earlier formats, where a network had only children of its own shape."""
        return self.lineage[-1].architecture if self.lineage else None

    @property
    def is_worse_than_its_parent(self) -> bool:
        return self.accuracy < (self.parent_accuracy or 0)

    @property
    def epochs(self) -> int:
        """It counts its ancestors' epochs too."""
        return len(self.losses) + round(sum(each.epochs_done for each in self.lineage[:-1]))


class AugmentationChoice(Stored):
    """The augmentation that suits a dataset."""

    augmentation: Augmentation
    accuracies: dict[str, Fraction]
    """The trial's evidence: its score with each augmentation that it tried, and on `mirrored` validation images."""
