"""The stored state of a search."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import PlainSerializer

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import SearchSpec
from mocnn.api.space import Space
from mocnn.api.status import Cause
from mocnn.api.training import Metric, RecipeChoice, Training
from mocnn.documents.assets import Asset
from mocnn.documents.base import Json
from mocnn.documents.dataset import Dataset
from mocnn.documents.latency import LatencySurvey
from mocnn.documents.origin import Origin
from mocnn.documents.plan import Shape
from mocnn.documents.results import AugmentationChoice, TrainedNetwork
from mocnn.documents.search_migrations import MIGRATIONS
from mocnn.documents.survey import Survey
from mocnn.documents.suspects import LabelCheck
from mocnn.engine.state import Fetching, ReadyModel, State, TaskRecord
from mocnn.families.base import FAMILIES
from mocnn.kinds.search.archive import Archive, choosable
from mocnn.kinds.search.clock import Clock
from mocnn.kinds.search.records import Candidate, Choice, Publication, TrainingRecord
from mocnn.store import Store

SPACE_SURVEY = "survey"


class SearchState(State):
    """The state holds all that the engine knows of a search."""

    kind = "ArchitectureSearch"

    spec: SearchSpec
    """Both of its training sections name their recipe."""
    default_recipe: RecipeChoice = "fast"
    default_final_recipe: RecipeChoice | None = None
    """These stand where the resource names no recipe. Earlier releases inferred one from other settings."""
    clock: Clock | None = None
    origin: Origin | None = None

    preparation: TaskRecord[Dataset] = TaskRecord(id="prepare")
    fetching: Fetching | None = None
    dataset: Dataset | None = None
    assets: dict[str, Asset] = {}
    """These two outlive their tasks' results, which are dropped if the files have to be made again."""
    surveys: dict[str, TaskRecord[Survey]] = {}
    """A family with no formula for cost has one of the space, and one of each network outside that sample."""
    latency_survey: TaskRecord[LatencySurvey] = TaskRecord(id="latency")
    timed_for: tuple[float, bool] = (0, False)
    """The milliseconds up to which that survey was asked to predict, and whether in int8 too."""
    predicted_by: int = 0
    """The attempt at that survey from which the candidates' footprints come."""
    augmentation: TaskRecord[AugmentationChoice] | None = None

    strategy: dict[str, Any] | None = None
    cost_range: tuple[float, float] | None = None
    generation: int = 0
    remaining: int = 0
    candidates: list[Candidate] = []
    """Unless the state is `whole`, this lacks those that are only in the archive."""
    archive: Archive = Archive()
    strongest: tuple[int, ...] | None = None
    """The point that was expected to be the best of all that the present time limit allows."""
    ending: Cause | None = None
    """Why the strategy is asked no more. It stands until one of the search's limits is changed."""

    choices: list[Choice] = []
    trainings: dict[str, list[TrainingRecord]] = {}
    """The later trainings of each picked architecture, by its id."""
    continued: Annotated[set[str], PlainSerializer(sorted, list[str])] = set()
    """The architectures that have had their further training under the present settings and time limit."""
    has_succeeded: bool = False
    """It has done so under the present settings and limits, so a new pick is published as it stands."""
    models: dict[str, Publication] = {}
    label_check: TaskRecord[LabelCheck] | None = None

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        super().migrate(document, found)
        MIGRATIONS[found](document)

    def adopt(self, spec: SearchSpec) -> None:
        old, new = self.spec, self.resolved(spec)
        if _limits(old) != _limits(new):
            self.ending, self.has_succeeded = None, False
            if self.label_check:
                self.label_check.reopen()
            self.clock = self.clock and self.clock.model_copy(update={"overtime": 0})
        if old.time_limit != new.time_limit:
            self.continued, self.strongest = set(), None
        if old.final_training != new.final_training:
            self.continued, self.has_succeeded = set(), False
            for record in self.later_trainings():
                if record.is_open:
                    record.plan, record.begun = None, False
        super().adopt(new)

    def resolved(self, spec: SearchSpec) -> SearchSpec:
        training = spec.training.resolved(self.default_recipe)
        # The paper's final training would wipe out what a pretrained network knows.
        is_followed = training.recipe == "fast" or FAMILIES[spec.space.family].method == "scratch"
        followed = training if is_followed else Training(recipe="fast")
        asked_for_paper = "paper" in (spec.training.recipe, spec.final_training.recipe)
        default = self.default_final_recipe or followed.recipe or "fast"
        final = spec.final_training.resolved(default, followed, asked_for_paper=asked_for_paper)
        search, is_multi_label = spec.search, self.dataset and self.dataset.multi_label
        # Earlier releases took accuracy by default, and knew no multi-label data.
        if not search.metric and self.spec.search.metric == "accuracy" and not is_multi_label:
            search = search.model_copy(update={"metric": "accuracy"})
        space, wider = spec.space, spec.space.for_gpu()
        if wider == self.spec.space if self.preparation.attempts else spec.trainer.uses_gpu:
            space = wider
        if space.backbones and self.first_format < 3:
            space = Space.model_validate(_SECOND_SPACE | spec.space.given())
        return spec.model_copy(update={"space": space, "search": search, "training": training, "final_training": final})

    @property
    def metric(self) -> Metric:
        return self.spec.search.metric or (self.dataset.default_metric if self.dataset else "accuracy")

    def shape(self, architecture: Architecture) -> Shape:
        assert self.dataset
        space, search = self.spec.space, self.spec.search
        name = FAMILIES[space.family].asset_name(architecture, space.model)
        if name and name not in self.assets:
            raise InputError("NoSuchNetwork", f"{name} is not part of this search's space.")
        return Shape(
            dataset_digest=self.dataset.digest,
            family=space.family,
            architecture=architecture,
            asset=self.assets[name] if name else None,
            metric=self.metric,
            seed=search.seed,
        )

    def architecture(self, candidate: Candidate) -> Architecture:
        return self.spec.space.architecture(candidate.point)

    def candidate_for(self, architecture: Architecture) -> Candidate | None:
        return {candidate.id: candidate for candidate in self.candidates}.get(architecture.id)

    def all_trainings(self, architecture: Architecture) -> list[TrainingRecord]:
        """Returns its candidate, and then its later trainings."""
        return list(filter(None, (self.candidate_for(architecture), *self.trainings.get(architecture.id, ()))))

    def later_trainings(self) -> list[TrainingRecord]:
        return [record for records in self.trainings.values() for record in records]

    def last_training(self, architecture: Architecture | None) -> TrainingRecord | None:
        records = self.trainings.get(architecture.id) if architecture else None
        return records[-1] if records else None

    def open_training(self, architecture: Architecture | None) -> TrainingRecord | None:
        last = self.last_training(architecture)
        return last if last and last.is_open else None

    @property
    def has_new_device_cap(self) -> bool:
        known = [choice.request for choice in self.choices]
        return any(any(each.device_caps) and each not in known for each in self.spec.models)

    def model(self, choice: Choice) -> Publication | None:
        return self.models[choice.model] if choice.model else None

    def failure_of(self, choice: Choice) -> Cause | None:
        model = self.model(choice)
        return (model.failure or (model.timing.failure if model.timing else None)) if model else choice.failure

    def ready_models(self) -> dict[str, ReadyModel]:
        models = {choice.request.name: self.model(choice) for choice in self.choices}
        return {name: ready for name, model in models.items() if model and (ready := model.ready)}

    def whole(self, store: Store) -> Self:
        everyone = self.archive.everyone(store, self.uid, self.candidates)
        return self.model_copy(update={"candidates": everyone, "archive": Archive()})

    def gpu_seconds(self, now: datetime) -> float:
        return super().gpu_seconds(now) + self.archive.gpu_seconds

    def records(self) -> Iterator[TaskRecord[Any]]:
        timings = (model.timing for model in self.models.values())
        latency = self.latency_survey if self.spec.is_timed else None
        yield from filter(None, (self.preparation, self.fetching, *self.surveys.values(), self.augmentation, latency))
        yield from filter(None, (*self.later_trainings(), *self.models.values(), *timings, self.label_check))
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
        earlier = {self.origin.ancestor.dataset.digest} if self.origin else set()  # for its stored features
        return {self.dataset.digest, *earlier} if self.dataset else None

    def needed_weights(self) -> set[str]:
        """The keys of the weights that a pick or a plan could still choose."""
        names = choosable(self.candidates) | {each.architecture.id for each in self.choices if each.architecture}
        networks = [each.short if each.is_open else each.result for each in self.candidates if each.id in names]
        networks += [record.result for record in self.later_trainings()]
        networks += self.origin.networks if self.origin and not self.has_succeeded else []
        files = [each.weights for each in networks if each and not each.is_worse_than_its_parent]
        files += [file for each in self.open_trainings() if each.plan for file in each.plan.inputs]
        return {file.key for file in files if file}

    def open_trainings(self) -> list[TrainingRecord]:
        return [each for each in (*self.candidates, *self.later_trainings()) if each.is_open]

    def networks(self) -> list[TrainedNetwork]:
        results = (each.result for each in (*self.candidates, *self.later_trainings()))
        inherited = self.origin.networks if self.origin else []
        return list(filter(None, (*results, *(each.short for each in self.candidates), *inherited)))

    def cached_keys(self) -> set[str]:
        records = (self.augmentation, *self.candidates, *self.later_trainings(), *self.models.values())
        found = {each.result_key for each in records if each and each.result_key}
        found |= {file.key for each in self.models.values() if each.ready for file in each.ready.files.values()}
        ancestors = [each.ancestor.dataset for each in self.origin.choices] if self.origin else []
        found |= {each.ledger.key for each in (self.dataset, *ancestors) if each and each.ledger}
        return found | self.needed_weights()

    def keep_defaults(self, manifest: Json) -> None:
        spec = manifest.get("spec")
        if self.first_format == 1 and isinstance(spec, dict):
            for section, default in _FIRST_DEFAULTS.items():
                spec[section] = default | given if isinstance(given := spec.get(section, {}), dict) else given

    def resumes_as(self, spec: SearchSpec) -> bool:
        reason = self.cause.reason if self.cause else None
        gave_up = reason == "NoResults" or (reason == "TooManyFailures" and spec.max_failures <= self.spec.max_failures)
        return not gave_up and super().resumes_as(self.resolved(spec))

    def retry(self) -> None:
        """Give failed work another try, unless the strategy has moved on from it."""
        for record in self.records():
            if record.failure and not (isinstance(record, Candidate) and record.told):
                record.reopen()


_FIRST_DEFAULTS = {
    "space": {"family": "densenet"},
    "training": {"recipe": "paper"},
    "finalTraining": {"recipe": "paper"},
}
_SECOND_SPACE = {
    "backbones": ["mobilenetv3_small_100.lamb_in1k", "mobilenetv3_large_100.ra_in1k", "convnext_tiny.fb_in22k_ft_in1k"],
    "widths": [1],
    "max_dropped_stages": 6,
}


def _limits(spec: SearchSpec) -> tuple[object, ...]:
    return spec.time_limit, spec.search.generations, spec.max_gpu_hours
