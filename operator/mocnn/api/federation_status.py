"""The status of a FederatedTraining."""

from typing import Literal

from mocnn.api.base import Model
from mocnn.api.status import Cause, Status


class SiteStatus(Model):
    name: str
    """Its name in spec.sites."""
    round: int = 0
    """The last round that it sent an update for."""
    weight: float | None = None
    """Its share in that round's aggregation."""
    validation: float | None = None
    """The global model's last score on its validation data."""
    skipped: int | None = None
    """How many of its files it could not use. Its own log names them."""
    notes: int | None = None
    """How many notes on its data its own log has, such as on copies across splits or on unlisted files."""
    problem: Cause | None = None
    """Why its Job failed, or its last update was rejected."""


class FederationStatus(Status):
    round: int = 0
    """Rounds that are done."""
    sites_reporting: int = 0
    """Sites whose update went into the last round."""
    metric: Literal["accuracy", "dice"] | None = None
    """What the scores are. dice is a mean over volumes and over the foreground classes in their labels or masks."""
    validation: float | None = None
    """The last round's score, over all sites' validation data."""
    best_round: int | None = None
    """The round with the best of those, whose weights become the model."""
    test: float | None = None
    """The model's score on the sites' test splits, which nothing was chosen by."""
    sites: list[SiteStatus] = []
    """One entry for each site."""
