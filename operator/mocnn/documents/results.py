"""What training a candidate yields."""

from typing import Annotated

from pydantic import Field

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
    """The training loss and validation accuracy of each epoch."""
