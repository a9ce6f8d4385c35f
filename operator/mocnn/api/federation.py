"""The FederatedTraining resource."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from mocnn.api.base import Rule, Spec, immutable, only_raised
from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.api.family import (
    CODE_RULES,
    FAMILY_SCHEMAS,
    FamilyName,
    FamilySchema,
    NetworkSection,
    block_rules,
    field_rules,
)
from mocnn.api.network import MAX_BLOCKS, Architecture, Block, Values
from mocnn.api.resource import LABEL, Resource, ResourceSpec
from mocnn.api.search import Selection
from mocnn.api.trainer import ObjectName, SiteTrainer, Trainer
from mocnn.api.training import Augmentation

MAX_SITES = 32
DEFAULT_MODEL = "vgg9"
SiteName = Annotated[str, Field(max_length=32, pattern=LABEL)]
PatchSide = Annotated[int, Field(ge=32, le=512, multiple_of=16)]
_ONE_LABEL = Rule(
    "dataset",
    "a federation gives each image one class, so it can't take multiLabel or labelSeparator",
    "!has(self.dataset) || !has(self.dataset.labelSeparator) "
    "&& (!has(self.dataset.multiLabel) || !self.dataset.multiLabel)",
    lambda s: not (s.dataset and (s.dataset.multi_label or s.dataset.label_separator)),
)


class Site(Spec):
    """One holder of data."""

    name: SiteName
    """What status and the report call it."""
    dataset: DatasetSpec | None = None
    """Its own data, which only its own pod reads. For a unet, NIfTI volumes in imagesTr/ and labelsTr/."""
    external: bool = False
    """It gets no Job, and joins from outside the cluster with `mocnn site`."""
    trainer: SiteTrainer | None = None
    """Where its pod runs. Each field given here replaces that of spec.trainer, and an empty one clears it."""

    rules = (
        Rule(
            "dataset",
            "give either dataset, or external: true",
            "has(self.dataset) != self.external",
            lambda s: bool(s.dataset) != s.external,
        ),
        _ONE_LABEL,
    )


class Simulation(Spec):
    dataset: DatasetSpec
    """The data to deal out. Every site reads all of it, and keeps its share."""
    sites: int = Field(default=8, ge=1, le=MAX_SITES)
    """How many sites, named site-1 and so on."""
    alpha: float = Field(default=0.5, ge=0.01, le=1e6)
    """Each class is shared out by a draw from Dirichlet(alpha). The smaller, the more the sites differ."""
    shuffled_sites: int = Field(default=0, ge=0, le=MAX_SITES)
    """The first so many sites train on shuffled labels, to see what a bad site does."""

    rules = (_ONE_LABEL,)


class FromSearch(Selection):
    name: ObjectName
    """An ArchitectureSearch in this namespace or, for `mocnn run`, this output folder. It is waited for."""


class ModelSpec(NetworkSection):
    family: FamilyName | None = None
    """vgg9 unless fromSearch is given. unet segments 3D volumes; the others classify images."""
    blocks: list[Block] | None = Field(default=None, min_length=1, max_length=MAX_BLOCKS)
    """The shape of a densenet, resnet or mobilenet."""
    model: str | None = Field(default=None, max_length=1024)
    """For custom: the function that builds the network, as in a search's space."""
    variables: Values | None = None
    """For a family without blocks: the value of each variable, by name."""
    from_search: FromSearch | None = None
    """Take the network from a finished search."""
    image_size: int | None = Field(default=None, ge=4, le=512)
    """The side that every site fits its images to. By default the search's, a pretrained network's resolution or
    else 128, or the largest that a site arrives at."""
    patch_size: list[PatchSide] | None = Field(default=None, min_length=3, max_length=3)
    """For a unet: three multiples of 16. By default what fits a typical volume, from 32 to 96."""

    rules = (
        Rule(
            "fromSearch",
            "give either fromSearch or family",
            "!has(self.fromSearch) || !has(self.family)",
            lambda m: not (m.from_search and m.family),
        ),
        *CODE_RULES,
    )

    @classmethod
    @cache
    def all_rules(cls) -> tuple[Rule, ...]:
        def having(trait: Callable[[FamilySchema], object]) -> list[str]:
            return [name for name, each in FAMILY_SCHEMAS.items() if trait(each)]

        family, every_block = "(has(self.family) ? self.family : '')", "!has(self.blocks) || self.blocks.all(b, %s)"
        of_blocks, of_code = having(lambda f: f.block_variables), having(lambda f: "model" in f.required_fields)
        of_variables = having(lambda f: f.searchable and not f.block_variables)
        return (
            *cls.rules,
            *field_rules("blocks", family, taken_by=of_blocks, needed_by=of_blocks),
            *field_rules("model", family, taken_by=of_code, needed_by=of_code),
            *field_rules("variables", family, taken_by=of_variables, needed_by=[]),
            *field_rules("patch_size", family, taken_by=having(lambda f: f.segments), needed_by=[]),
            *block_rules("blocks", family, every_block, lambda m: (m.family, m.blocks or ())),
        )

    @property
    def family_name(self) -> str:
        return self.family or DEFAULT_MODEL

    @property
    def architecture(self) -> Architecture | None:
        if self.blocks or self.variables:
            return Architecture(blocks=self.blocks, variables=self.variables)
        return None


class LocalTraining(Spec):
    learning_rate: float = Field(default=0.05, gt=0)
    """Of Nesterov SGD with momentum 0.9. An agent starts from it. A pretrained network uses Adam, at a share of this
    that falls from round to round."""
    epochs: float = Field(default=2, gt=0, le=1000)
    """Passes over a site's training data in each round. For a unet, a pass takes one patch of each volume."""
    batch_size: int | None = Field(default=None, ge=2, le=65_536)
    """By default 64 images, 32 for a pretrained network, or 2 patches."""
    augmentation: Augmentation = "none"
    """For images: crop shifts each by up to an eighth of its side; cropFlip also mirrors half of them."""
    proximal: float = Field(default=0, ge=0)
    """FedProx's mu: how strongly a site's weights are pulled toward the global ones."""


class ServerTraining(Spec):
    optimizer: Literal["sgd", "adam"] = "sgd"
    """It takes the sites' weighted change as its negative gradient."""
    learning_rate: float | None = Field(default=None, gt=0)
    """By default 1 for sgd, which is plain averaging, and 0.01 for adam."""

    @property
    def rate(self) -> float:
        return self.learning_rate or (1 if self.optimizer == "sgd" else 0.01)


class Span(Spec):
    min: float = Field(ge=-100, le=100)
    """The smallest value."""
    max: float = Field(ge=-100, le=100)
    """The largest value. The agent starts midway."""

    rules = (Rule("min", "must not be above max", "self.min <= self.max", lambda s: s.min <= s.max),)


class PositiveSpan(Span):
    min: float = Field(gt=0, le=1000)
    """The smallest value."""
    max: float = Field(gt=0, le=1000)
    """The largest value. The agent starts midway."""


class Tuning(Spec):
    agent: Literal["none", "discrete", "continuous", "mlp"] = "continuous"
    """What tunes the hyperparameters during the run. With none, they are spec.local's and spec.server's."""
    learning_rate: PositiveSpan | None = None
    """The sites' rate. By default two thirds to 1.5 times a centre, which starts at local.learningRate and moves
    if that proves far too low or too high."""
    local_epochs: PositiveSpan | None = None
    """By default half to twice local.epochs."""
    server_learning_rate: PositiveSpan | None = None
    """By default one to two times server.learningRate, or 0.8 to 1.25 times for a pretrained network."""
    scores: Span | None = None
    """Of each site. By default -8 to 16."""
    weighting: Literal["gate", "softmax"] = "gate"
    """A site's weight goes with its size times the sigmoid of its score, or is the softmax of the scores alone."""
    scale: Literal["log", "linear"] = "log"
    """How rates and epochs are spread over their ranges."""
    exploration: float = Field(default=0.1, gt=0, le=1)
    """The policy's first deviation, as a share of each range."""
    agent_learning_rate: float = Field(default=0.03, ge=0, le=1)
    """About how far the policy moves in a round, as a share of each range. With 0 it never learns."""
    restraint: float = Field(default=1, ge=0, le=1)
    """Each round, the policy falls back toward its start by this times agentLearningRate of the way."""
    trials: int = Field(default=4, ge=1, le=16)
    """Aggregations of the same updates that the sites validate each round. The best is kept."""
    mixes: int | None = Field(default=None, ge=1, le=16)
    """How many of those trials weight the sites differently. By default at most two fewer than there are updates,
    since more can be solved for one site's update. In a simulation, all of them."""


class FederationSpec(ResourceSpec):
    """Who trains what, and how."""

    trains_together = True

    sites: list[Site] | None = Field(default=None, min_length=1, max_length=MAX_SITES)
    """Who takes part. Only their trainer can be changed."""
    simulation: Simulation | None = None
    """In place of sites: one dataset, split for an experiment. Cannot be changed."""
    model: ModelSpec = Field(default_factory=ModelSpec)
    """The network to train. Cannot be changed."""
    rounds: int = Field(default=50, ge=1, le=2000)
    """Rounds of local training and aggregation. Can be raised, even after the run has ended."""
    local: LocalTraining = LocalTraining()
    """How sites train. Cannot be changed."""
    server: ServerTraining = ServerTraining()
    """How their changes are applied. Cannot be changed."""
    tuning: Tuning = Tuning()
    """How those are tuned. Cannot be changed."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """Seeds the network, the agent, the batches and a simulation's shares. Cannot be changed."""
    min_sites: int | None = Field(default=None, ge=1, le=MAX_SITES)
    """A round goes on without the others once this many have answered and the timeout has passed. By default all."""
    round_timeout_seconds: int = Field(default=600, ge=1, le=604_800)
    """How long the other sites are waited for, after minSites have answered."""
    suspend: bool = False
    """Stops every Job and frees its GPU, until set back to false. The round under way is repeated."""
    trainer: Trainer = Trainer()
    """The pods of the sites and, without a GPU, of the coordinator."""

    rules = (
        Rule(
            "sites",
            "give either sites or simulation",
            "has(self.sites) != has(self.simulation)",
            lambda s: bool(s.sites) != bool(s.simulation),
        ),
        Rule(
            "sites",
            "names must be unique",
            "!has(self.sites) || self.sites.all(a, self.sites.exists_one(b, a.name == b.name))",
            lambda s: len(set(s.site_names)) == len(s.site_names),
        ),
        Rule(
            "minSites",
            "must not be above the number of sites",
            "!has(self.minSites) || (!has(self.sites) || self.minSites <= self.sites.size()) "
            "&& (!has(self.simulation) || self.minSites <= self.simulation.sites)",
            lambda s: (s.min_sites or 0) <= len(s.site_names),
        ),
        Rule(
            "sites",
            "only their trainer can be changed; apply it as a new resource",
            "has(self.sites) == has(oldSelf.sites) && (!has(self.sites) || self.sites.size() == oldSelf.sites.size() "
            "&& self.sites.all(a, oldSelf.sites.exists(b, a.name == b.name && a.external == b.external "
            "&& (a.external || a.dataset == b.dataset))))",
            allows=lambda old, new: old.site_datasets == new.site_datasets,
        ),
        only_raised("rounds"),
        *map(immutable, ("simulation", "model", "local", "server", "tuning", "seed")),
    )

    @property
    def site_names(self) -> list[str]:
        if self.simulation:
            return [f"site-{number + 1}" for number in range(self.simulation.sites)]
        return sorted(site.name for site in self.sites or ())

    @property
    def slots(self) -> int:
        """Sites and coordinator all run at once."""
        return len(self.site_names) + 1

    @property
    def trainings(self) -> int:
        return len(self.site_names)

    @property
    def site_datasets(self) -> dict[str, DatasetSpec | None]:
        return {site.name: site.dataset for site in self.sites or ()}

    def datasets(self) -> dict[str, DatasetSpec]:
        if self.simulation:
            return {"spec.simulation.dataset": self.simulation.dataset}
        sites = enumerate(self.sites or ())
        return {f"spec.sites[{index}].dataset": site.dataset for index, site in sites if site.dataset}

    def networks(self) -> dict[str, NetworkSection]:
        return {"spec.model": self.model}

    def fit_to_machine(self, workers: int) -> None:
        if any(site.external for site in self.sites or ()):
            raise InputError("InvalidSpec", "spec.sites: an external site needs a cluster's bucket to join through.")

    def site(self, name: str) -> Site | None:
        return next((site for site in self.sites or () if site.name == name), None)


class FederatedTraining(Resource):
    """Trains one model across sites that can't share their data, and tunes its hyperparameters as it goes."""

    plural: ClassVar[str] = "federatedtrainings"

    kind: Literal["FederatedTraining"]
    spec: FederationSpec
