"""All that passes between a coordinator and its sites, beside weights; and what the coordinator records."""

from typing import Literal

from pydantic import Field

from mocnn.api.base import Model, digest
from mocnn.api.family import FAMILY_SCHEMAS
from mocnn.api.federation import LocalTraining, ServerTraining, Tuning
from mocnn.api.network import Architecture
from mocnn.documents.assets import Asset
from mocnn.documents.base import Json, Stored
from mocnn.documents.preprocessing import Fit, Window
from mocnn.documents.results import Fraction


class Network(Model):
    """What is trained."""

    family: str
    architecture: Architecture | None = None
    image_size: int | None = None
    patch_size: list[int] | None = None
    asset: Asset | None = None
    fit: Fit = "pad"

    @property
    def segments(self) -> bool:
        return FAMILY_SCHEMAS[self.family].segments


class FederationPlan(Model):
    """Everything but the data that a federation's result depends on."""

    sites: list[str]
    network: Network
    rounds: int
    """These were first asked for. Raising them leaves the plan as it is."""
    local: LocalTraining
    server: ServerTraining
    tuning: Tuning
    seed: int


class DataSchema(Model):
    """What a site's data is like or, once agreed, what the network takes and gives."""

    classes: list[str] = Field(min_length=1, max_length=10_000)
    shape: list[int] = Field(min_length=3, max_length=4)
    """Channels, then the sides of an image or a patch."""
    spacing: list[float] | None = Field(default=None, min_length=3, max_length=3)
    """Millimetres per voxel."""
    window: Window | None = None
    """The values that become black and white, in images of more than 8 bits."""


class Call(Stored):
    """What the coordinator wants of every site now."""

    kind: Literal["join", "train", "validate", "calibrate", "test", "finish"]
    round: int
    network: Network
    seed: int
    local: LocalTraining
    terms: DataSchema | None = None
    weights: str | None = None
    """The digest of the file that goes with it."""
    attempt: str | None = None
    """A call to join has it, so that a retry hears of data that was mended since."""
    recipient: str | None = None
    """A call to train gives the public key to seal the update to."""
    progress: float | None = Field(default=None, ge=0, le=1)
    """A call to train gives the share of the rounds that are done."""
    images: int | None = Field(default=None, ge=0)
    """A call to calibrate counts the validation images of all sites."""
    temperature: float | None = Field(default=None, gt=0)
    """A call to test a classifier gives what calibrating came to."""

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        document.pop("method", None)

    @property
    def id(self) -> str:
        """A digest of its content, so an answer counts for as long as it answers the same question."""
        return digest(self)


class Score(Model):
    """How good some weights are on one split."""

    loss: float = Field(ge=0)
    metric: Fraction
    """Accuracy or mean foreground Dice."""
    counted: int | None = Field(default=None, ge=0)
    """The volumes that a site's Dice is the mean of. Healthy ones that were rightly left blank are not among them."""


class Findings(Model):
    """How much a site found amiss in its data. The details name files, so they stay in its own log."""

    skipped: int = Field(default=0, ge=0)
    notes: int = Field(default=0, ge=0)


class ConfidenceGaps(Model):
    """A site's summed confidence less its right answers, in each bin of confidence, before and after calibrating."""

    before: list[float]
    after: list[float]


class Answer(Stored):
    """A site's reply to a call."""

    call: str
    examples: int = Field(ge=0)
    """Images or volumes in the split that was used."""
    terms: DataSchema | None = None
    scores: list[Score | None] = []
    """One for each set of weights; None if the network's numbers were not finite."""
    findings: Findings | None = None
    losses: list[float] | None = None
    """A call to calibrate is answered with its summed loss at each of a fixed row of temperatures."""
    gaps: ConfidenceGaps | None = None


class Quorum(Stored):
    """The engine tells the coordinator the settings that may change while it runs."""

    min_sites: int
    timeout_seconds: int
    failed: list[str]
    """Sites that are not worth waiting for."""


class Ending(Stored):
    """The operator can't stop external sites, so it tells them that the run has failed, or is gone."""

    reason: str | None = None
    """It is None if the run did not fail, but was deleted."""


class SiteRound(Model):
    """One site's part in a round."""

    weight: float | None = None
    """It is None if the site sent no update."""
    score: Score | None = None
    rejection: str | None = None


class Round(Model):
    """The settings that a round was played with, and how it went."""

    number: int
    learning_rate: float
    local_epochs: float
    server_learning_rate: float
    reward: float
    score: Score
    """It covers all sites. One that didn't answer counts with its last score."""
    sites_scored: int
    """How many have ever scored."""
    sites: dict[str, SiteRound]
    undone: bool | None = None
    """It left the global weights as they were."""


class History(Stored):
    """What the coordinator tells the engine."""

    terms: DataSchema | None = None
    rounds: list[Round] = []
    findings: dict[str, Findings] = {}
    awaited: list[str] = []
    """Sites without which the run can't go on, once they have been waited for a while."""

    @property
    def best(self) -> Round | None:
        """A score from before a site joined says nothing of that site, so it can't compete."""
        kept = (each for each in self.rounds if not each.undone)
        return max(kept, key=lambda each: (each.sites_scored, each.score.metric, -each.score.loss), default=None)


class Departure(Stored):
    """A site's result: it has heard that the run is over."""

    round: int | None = None
    """So many rounds had been played."""
