"""The card of a federation's model."""

from typing import Literal

from mocnn.api.base import Model
from mocnn.documents.cards import Card
from mocnn.documents.results import Fraction


class SiteTest(Model):
    """The model's score on one site's test split."""

    name: str
    examples: int
    score: Fraction
    counted: int | None = None
    """The volumes that its Dice is the mean of."""


class FederatedCard(Card):
    """A federation's model."""

    metric: Literal["accuracy", "dice"]
    round: int
    """The one with the best validation score."""
    validation_score: Fraction
    test_score: Fraction | None = None
    """It covers the test splits of the sites in per_site."""
    per_site: list[SiteTest]

    @property
    def score(self) -> float | None:
        return self.test_score
