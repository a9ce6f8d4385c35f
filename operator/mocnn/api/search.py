"""The ArchitectureSearch resource."""

from dataclasses import replace
from functools import cache
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from mocnn.api.base import DEFAULT_IN_CODE, Rule, Spec, immutable, only_raised
from mocnn.api.dataset import DatasetSpec, SearchDataset
from mocnn.api.duration import Duration
from mocnn.api.family import FAMILY_SCHEMAS, NetworkSection, block_rules
from mocnn.api.flops import Flops
from mocnn.api.latency import LatencySettings, Milliseconds
from mocnn.api.network import Architecture
from mocnn.api.resource import LABEL, Resource, ResourceSpec
from mocnn.api.space import DEFAULT_FAMILY, Space, family_in_cel
from mocnn.api.trainer import Trainer
from mocnn.api.training import FinalTraining, Metric, Training

CostName = Literal["flops", "parameters", "latency"]
MAX_BUDGET = 20_000
_PICK_FIELDS = "pick", "maxFlops", "maxParameters", "maxLatency", "maxBytes", "maxMemory", "minAccuracy"
_PICKS = " || ".join(f"has(self.{name})" for name in _PICK_FIELDS)


class Epsilon(Spec):
    """The size of the boxes that thin the front to a shortlist."""

    accuracy: float = Field(default=0.01, ge=1e-6, le=1)
    """The height of a box, as a fraction."""
    gflops: float = Field(default=0.05, ge=1e-9, le=1e6)
    """The width of a box, in GFLOPs."""
    parameters: int = Field(default=250_000, ge=1)
    """Its width if the cost is parameters."""
    milliseconds: float = Field(default=0.5, ge=1e-6, le=1e6)
    """Its width if the cost is latency."""

    def width(self, cost: CostName) -> float:
        return {"flops": self.gflops * 1e9, "parameters": self.parameters, "latency": self.milliseconds}[cost]


class SearchSettings(Spec):
    """How a search chooses its candidates."""

    algorithm: Literal["omopso", "guided", "random"] = Field(default="omopso", json_schema_extra=DEFAULT_IN_CODE)
    """The paper's particle swarm; a model of accuracy, which needs far fewer trainings; or uniform sampling. By
    default guided for pretrained, and otherwise omopso."""
    cost: CostName = "flops"
    """What accuracy is traded against. latency is predicted from timings on the nodes that spec.latency selects."""
    metric: Metric | None = None
    """What every reported accuracy means. balancedAccuracy averages over classes, and weights the loss to match. It is
    the default if one class has ten times the training images of another. A multi-label dataset takes only
    meanAveragePrecision."""
    population: int = Field(default=20, ge=1, le=1000, json_schema_extra=DEFAULT_IN_CODE)
    """Particles in the swarm. By default 8 for pretrained, and otherwise 20."""
    generations: int = Field(default=20, ge=0, le=10_000, json_schema_extra=DEFAULT_IN_CODE)
    """The budget is population × generations, at most 20,000: positions for omopso, trainings for the others. May
    be raised later. With 0, only what the models need is trained. By default 3 for pretrained, and otherwise 20."""
    epsilon: Epsilon = Epsilon()
    """The shortlist keeps one network per box of this size. It does not steer the search."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """Seeds the search and every training, but not the split."""

    rules = (
        Rule(
            "generations",
            f"population × generations must be at most {MAX_BUDGET}",
            "(has(self.population) ? self.population : 20) * (has(self.generations) ? self.generations : 20) "
            f"<= {MAX_BUDGET}",
            lambda s: s.budget <= MAX_BUDGET,
        ),
        only_raised("generations"),
        *map(immutable, ("algorithm", "cost", "population", "seed")),
        # Earlier CRDs wrote accuracy into every resource, so a manifest that lacks it may be applied over one.
        replace(
            immutable("metric"), cel=f"{immutable('metric').cel} || !has(self.metric) && oldSelf.metric == 'accuracy'"
        ),
    )

    @property
    def budget(self) -> int:
        return self.population * self.generations


class Selection(Spec):
    """Chooses one network of a search."""

    pick: Literal["mostAccurate", "knee", "cheapest"] | None = None
    """Choose from the front once the search ends; mostAccurate unless a network is named."""
    max_flops: Flops | None = None
    """Pick only among networks that cost at most this."""
    max_parameters: Flops | None = None
    """Pick only among networks with at most this many weights, such as 500K."""
    max_latency: Milliseconds | None = None
    """Pick only among networks whose file takes at most this for one image, such as 5ms. See spec.latency."""
    max_bytes: Flops | None = None
    """Pick only among networks whose file has at most this many bytes, such as 300K. K is a thousand."""
    max_memory: Flops | None = None
    """Pick only among networks whose activations take at most this many bytes at once, such as 256K."""
    min_accuracy: float | None = Field(default=None, ge=0, le=1)
    """Pick only among networks with at least this validation accuracy, as a fraction."""
    candidate: str | None = Field(default=None, min_length=1, max_length=63)
    """The id of a candidate of the search."""

    rules: ClassVar[tuple[Rule, ...]] = (
        Rule(
            "candidate",
            "give either candidate, or a pick with its limits",
            f"!has(self.candidate) || !({_PICKS})",
            lambda s: not (s.candidate and s.picks),
        ),
    )

    @property
    def ships_int8(self) -> bool:
        return False

    @property
    def device_caps(self) -> tuple[float | None, int | None, int | None]:
        return self.max_latency, self.max_bytes, self.max_memory

    @property
    def caps(self) -> tuple[float | None, ...]:
        return self.max_flops, self.max_parameters, *self.device_caps

    @property
    def has_cap(self) -> bool:
        return any(self.caps)

    @property
    def picks(self) -> bool:
        return {self.pick, *self.caps, self.min_accuracy} != {None}


class ModelRequest(Selection):
    """A network to train further, test and export."""

    name: str = Field(max_length=63, pattern=LABEL)
    """What `mocnn fetch` calls this model."""
    architecture: Architecture | None = None
    """A shape of the space's family given outright, inside the space or not."""
    int8: bool | None = None
    """Also export the model in int8. maxLatency, maxBytes and maxMemory then apply to that file."""

    rules = (
        *Selection.rules,
        Rule(
            "architecture",
            "give either architecture, or candidate, or a pick with its limits",
            f"!has(self.architecture) || !(has(self.candidate) || {_PICKS})",
            lambda m: not (m.architecture and (m.candidate or m.picks)),
        ),
    )

    @property
    def ships_int8(self) -> bool:
        return bool(self.int8)


class SearchSpec(ResourceSpec):
    """The spec of an ArchitectureSearch."""

    dataset: SearchDataset
    """The labelled images. Cannot be changed."""
    start_from: str | None = Field(default=None, min_length=1, max_length=4096)
    """An earlier search to retrain from: its name or UID, or for `mocnn run` its output folder. Cannot be changed."""
    space: Space = Field(default_factory=Space)
    """The networks to choose among. Cannot be changed."""
    search: SearchSettings = SearchSettings()
    """How to choose them. Only generations and epsilon can be changed."""
    latency: LatencySettings = LatencySettings()
    """Where and how latency is measured, if it is the cost or a pick has a cap on latency, bytes or memory."""
    training: Training = Training()
    """How each candidate is trained. Cannot be changed."""
    models: list[ModelRequest] = Field(default=[], max_length=16, json_schema_extra=DEFAULT_IN_CODE)
    """Networks to train further, test and export. May be edited while or after the search runs. For pretrained, by
    default `best` and `knee`."""
    final_training: FinalTraining = FinalTraining()
    """How those are trained further, on training and validation images. A change trains them again."""
    parallelism: int = Field(default=4, ge=1, le=256)
    """The most Jobs at once."""
    time_limit: Duration | None = None
    """The clock time for the search and its models, such as 15m. Time queued or suspended is not counted. Raise it to
    go on."""
    max_gpu_hours: float | None = Field(default=None, gt=0)
    """Once its candidates have held GPUs this long, the search ends with the front it has. Models still train."""
    max_failures: int = Field(default=10, ge=1)
    """The search fails when this many candidates have. Raise it to go on."""
    suspend: bool = False
    """Stops every Job at a checkpoint and frees its GPU, until set back to false."""
    trainer: Trainer = Trainer()
    """The trainer's pods. A change applies to waiting and later Jobs; running ones finish as they are."""

    rules = (
        Rule(
            "models",
            "names must be unique",
            "!has(self.models) || self.models.all(a, self.models.exists_one(b, a.name == b.name))",
            lambda s: len({model.name for model in s.models}) == len(s.models),
        ),
        Rule(
            "search",
            "space.maxLatency needs search.cost: latency",
            "self.search.cost == 'latency' || !has(self.space.maxLatency)",
            lambda s: s.search.cost == "latency" or not s.space.max_latency,
        ),
        *map(immutable, ("dataset", "start_from", "space", "training")),
        # A path is fine for `mocnn run`.
        Rule(
            "startFrom",
            "must be the name or UID of an ArchitectureSearch",
            "!has(self.startFrom) || self.startFrom.matches('^[a-z0-9][-.a-z0-9]*$')",
        ),
    )

    @classmethod
    @cache
    def all_rules(cls) -> tuple[Rule, ...]:
        family, of_blocks = (
            family_in_cel("self.space"),
            [name for name, each in FAMILY_SCHEMAS.items() if each.block_variables],
        )
        every_given = "!has(self.models) || self.models.all(m, !has(m.architecture) || %s)"
        form = Rule(
            "models",
            f"an architecture has blocks for a family of {', '.join(of_blocks)}, and variables for any other; "
            "check space.family",
            every_given % f"has(m.architecture.blocks) == ({family} in {of_blocks})",
            lambda s: all(bool(each.blocks) == (s.space.family in of_blocks) for each in s.given_architectures),
        )
        blocks = block_rules(
            "models",
            family,
            every_given % "!has(m.architecture.blocks) || m.architecture.blocks.all(b, %s)",
            lambda s: (s.space.family, [block for each in s.given_architectures for block in each.blocks or ()]),
        )
        taught = Rule(
            "dataset",
            f"unlabelled is only for a family of {DEFAULT_FAMILY}",
            f"!has(self.dataset.unlabelled) || {family} == '{DEFAULT_FAMILY}'",
            lambda s: not s.dataset.unlabelled or s.space.family == DEFAULT_FAMILY,
        )
        return *cls.rules, form, *blocks, taught

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        family = FAMILY_SCHEMAS[self.space.family]
        self.search = self.search.model_copy(update=family.search_defaults | self.search.given())
        if "models" not in self.model_fields_set:
            self.models = [ModelRequest.model_validate(request) for request in family.default_models]
        return self

    @property
    def given_architectures(self) -> list[Architecture]:
        return [model.architecture for model in self.models if model.architecture]

    @property
    def is_timed(self) -> bool:
        return self.search.cost == "latency" or any(any(each.device_caps) for each in self.models)

    @property
    def slots(self) -> int:
        return self.parallelism

    def datasets(self) -> dict[str, DatasetSpec]:
        return {"spec.dataset": self.dataset}

    def networks(self) -> dict[str, NetworkSection]:
        return {"spec.space": self.space}

    def fit_to_machine(self, workers: int) -> None:
        self.parallelism = workers


class ArchitectureSearch(Resource):
    """Searches for the most accurate image classifier at every cost, and trains the ones that you pick."""

    plural: ClassVar[str] = "architecturesearches"

    kind: Literal["ArchitectureSearch"]
    spec: SearchSpec
