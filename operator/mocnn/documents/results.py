"""What training a candidate yields, and what the augmentation trial does."""

from typing import Annotated

from pydantic import Field

from mocnn.api.training import Augmentation
from mocnn.documents.base import Stored

Fraction = Annotated[float, Field(ge=0, le=1)]


class Result(Stored):
    """A trained candidate."""

    accuracy: Fraction
    flops: int = Field(gt=0)
    parameters: int = Field(gt=0)
    train_seconds: float = Field(ge=0)
    device: str
    losses: list[float]
    accuracies: list[Fraction]
    """The training loss and validation accuracy of each epoch. Where that is costly, only the last is validated."""


class AugmentationChoice(Stored):
    """The augmentation that suits a dataset."""

    augmentation: Augmentation
    accuracies: dict[str, Fraction]
    """The trial's evidence: its score with each augmentation that it tried, and on `mirrored` validation images."""
