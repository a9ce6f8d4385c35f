"""The stored state of a search."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Self

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest, SearchSpec
from mocnn.api.status import Cause
from mocnn.documents.assets import Asset
from mocnn.documents.base import Json
from mocnn.documents.cards import ModelCard
from mocnn.documents.dataset import Dataset
from mocnn.documents.latency import LatencyProfile, Timing
from mocnn.documents.results import AugmentationChoice, Result
from mocnn.documents.survey import Survey
from mocnn.engine.state import Fetching, ReadyModel, State, TaskRecord
from mocnn.kinds.search.candidate import Candidate
from mocnn.kinds.search.shelf import Shelf
from mocnn.registry import FAMILIES
from mocnn.store import Store, keys
from mocnn.tasks.candidate import TrainCandidate

SPACE_SURVEY = "survey"


class Preparation(TaskRecord[Dataset]):
    """The record of preparing the dataset."""


class Surveying(TaskRecord[Survey]):
    """The record of measuring networks."""


class AugmentationTrial(TaskRecord[AugmentationChoice]):
    """The record of choosing the augmentation."""


class Profiling(TaskRecord[LatencyProfile]):
    """The record of fitting the latency predictor."""


class TimingRecord(TaskRecord[Timing]):
    """The record of timing a final model."""


class Control(TaskRecord[Result]):
    """The record of training one distilled candidate again, without its teacher."""

    architecture: Architecture
    seconds: float | None = None
    distilled_accuracy: float


class FinalModel(TaskRecord[ModelCard]):
    """The record of training a picked network."""

    architecture: Architecture
    seconds: float | None = None
    """What a time limit allows its training."""
    int8: bool | None = None
    timing: TimingRecord | None = None

    @property
    def latency(self) -> Timing | None:
        return self.timing.result if self.timing else None


class Choice(Model):
    """What an entry of spec.models came to."""

    request: ModelRequest
    architecture: Architecture | None = None
    model: str | None = None
    failure: Cause | None = None


class Clock(Model):
    """The time that counts toward spec.timeLimit."""

    spent: float = 0
    running_since: datetime | None = None
    """When it was last read, unless it is stopped."""


class SearchState(State):
    """All that the engine knows of a search."""

    kind = "ArchitectureSearch"

    spec: SearchSpec
    preparation: Preparation = Preparation(id="prepare")
    dataset: Dataset | None = None
    """Outlives the preparation's result, which is dropped if the arrays have to be made again."""
    fetching: Fetching | None = None
    surveys: dict[str, Surveying] = {}
    """For a family whose costs are measured: of the space, and of each network that was not in that sample."""
    augmentation: AugmentationTrial | None = None
    profiling: Profiling = Profiling(id="profile")
    clock: Clock | None = None
    strategy: dict[str, Any] | None = None
    cost_range: tuple[float, float] | None = None
    generation: int = 0
    remaining: int = 0
    candidates: list[Candidate] = []
    """Unless the state is `whole`, this lacks those that are only on the shelf."""
    shelf: Shelf = Shelf()
    control: Control | None = None
    choices: list[Choice] = []
    models: dict[str, FinalModel] = {}

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        super().migrate(document, found)
        if found == 1:
            _record_images(document)

    @property
    def assets(self) -> dict[str, Asset]:
        return self.fetching.result.files if self.fetching and self.fetching.result else {}

    def asset(self, architecture: Architecture) -> Asset | None:
        space = self.spec.space
        name = FAMILIES[space.family].asset_name(architecture, space.model)
        if name and name not in self.assets:
            raise InputError("NoSuchNetwork", f"{name} is not part of this search's space.")
        return self.assets[name] if name else None

    def training_inputs(self, architecture: Architecture) -> dict[str, Any]:
        """What a candidate's task and a final model's have in common."""
        assert self.dataset
        return {
            "dataset_digest": self.dataset.digest,
            "family": self.spec.space.family,
            "architecture": architecture,
            "asset": self.asset(architecture),
            "metric": self.spec.search.metric,
            "seed": self.spec.search.seed,
            "image": self.spec.trainer.image,
        }

    def architecture(self, candidate: Candidate) -> Architecture:
        return self.spec.space.architecture(candidate.point)

    def whole(self, store: Store) -> Self:
        everyone = self.shelf.everyone(store, self.uid, self.candidates)
        return self.model_copy(update={"candidates": everyone, "shelf": Shelf()})

    def gpu_seconds(self, now: datetime) -> float:
        return super().gpu_seconds(now) + self.shelf.gpu_seconds

    def records(self) -> Iterator[TaskRecord[Any]]:
        yield self.preparation
        if self.fetching:
            yield self.fetching
        yield from self.surveys.values()
        if self.augmentation:
            yield self.augmentation
        if self.spec.search.cost == "latency":
            yield self.profiling
        yield from self.models.values()
        yield from (model.timing for model in self.models.values() if model.timing)
        if self.control:
            yield self.control
        yield from (candidate.short for candidate in self.candidates if candidate.short)
        yield from self.candidates

    @property
    def has_begun(self) -> bool:
        return self.dataset is not None

    @property
    def may_resume(self) -> bool:
        return super().may_resume or any(candidate.is_open for candidate in self.candidates)  # a limit cut them short

    @property
    def needs_files(self) -> bool:
        return not self.phase.is_final

    def dataset_digests(self) -> set[str] | None:
        return {self.dataset.digest} if self.dataset else None

    def cached_keys(self) -> set[str]:
        records = (self.augmentation, *self.candidates, *(candidate.short for candidate in self.candidates))
        found = {each.result_key for each in records if each and each.result_key}
        for model in self.models.values():
            if model.result and model.result_key:
                found |= {model.result_key, *map(ReadyModel(model.result, model.result_key).file, model.result.files)}
        return found

    def keep_defaults(self, manifest: Json) -> None:
        spec = manifest.get("spec")
        sections = ("space", "training", "finalTraining")
        if (
            self.first_format == 1
            and isinstance(spec, dict)
            and all(isinstance(spec.get(each, {}), dict) for each in sections)
        ):
            spec["space"] = {"family": "densenet"} | spec.get("space", {})
            for section in ("training", "finalTraining"):
                spec[section] = {"recipe": "paper"} | spec.get(section, {})

    def resumes_as(self, spec: SearchSpec) -> bool:
        reason = self.cause.reason if self.cause else None
        gave_up = reason == "NoResults" or (reason == "TooManyFailures" and spec.max_failures <= self.spec.max_failures)
        return not gave_up and super().resumes_as(spec)

    def retry(self) -> None:
        """Give failed work another try, unless the strategy has moved on from it."""
        for record in self.records():
            if record.failure and not (isinstance(record, Candidate) and record.told):
                record.reopen()

    def candidate_for(self, architecture: Architecture) -> Candidate | None:
        wanted = architecture.id
        return next((candidate for candidate in self.candidates if candidate.id == wanted), None)

    def model(self, choice: Choice) -> FinalModel | None:
        return self.models[choice.model] if choice.model else None

    def failure_of(self, choice: Choice) -> Cause | None:
        model = self.model(choice)
        return (model.failure or (model.timing.failure if model.timing else None)) if model else choice.failure

    def ready_models(self) -> dict[str, ReadyModel]:
        """By their names in spec.models."""
        return {
            choice.request.name: ReadyModel(model.result, model.result_key, model.latency)
            for choice in self.choices
            if (model := self.model(choice)) and model.result and model.result_key
        }


def _record_images(document: Json) -> None:
    """Format 1 doesn't say which image gave a result, but a result's key shows whether it was the spec's."""
    spec = SearchSpec.model_validate(document["spec"])
    for candidate in document.get("candidates", ()):
        if not candidate.get("resultKey"):
            continue
        task = TrainCandidate(
            dataset_digest=document["dataset"]["digest"],
            family=spec.space.family,
            architecture=spec.space.architecture(candidate["point"]),
            recipe=spec.training,
            metric=spec.search.metric,
            seed=spec.search.seed,
            behaviour=1,
        )
        images = {keys.result(task.model_copy(update={"image": each}).key): each for each in (None, spec.trainer.image)}
        candidate["image"] = images.get(candidate["resultKey"], "an earlier trainer.image")
