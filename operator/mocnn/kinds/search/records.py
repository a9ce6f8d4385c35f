"""What a search knows of each of its tasks."""

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest, Selection
from mocnn.api.status import Cause
from mocnn.documents.cards import INT8_ONNX, ONNX, RAW_INT8_ONNX, RAW_ONNX, ModelCard
from mocnn.documents.footprint import Footprint, Shipped
from mocnn.documents.latency import Timing
from mocnn.documents.plan import Plan
from mocnn.documents.results import TrainedNetwork
from mocnn.engine.state import ReadyModel, TaskRecord


class TrainingRecord(TaskRecord[TrainedNetwork]):
    """One record serves every training, whatever asked for it."""

    plan: Plan | None = None
    """It is None while there is no time for one, and in earlier formats."""
    deadline: float | None = None
    begun: bool = False
    """Until a trainer has run the plan, it is fitted again to the time that is left."""


class Candidate(TrainingRecord):
    """A candidate is the training of one point of the space, scored on the whole validation split."""

    point: tuple[int, ...]
    generation: int
    shipped: Shipped = Shipped()
    """It is predicted, not measured."""
    required: bool = False
    """It is trained before any that the strategy proposes."""
    told: bool = False
    short: TrainedNetwork | None = None
    """What its short trial gave, which never stands on the front."""
    estimate: float | None = None
    """If it was pruned after that trial, what it would probably have scored."""

    @property
    def is_open(self) -> bool:
        return super().is_open and self.estimate is None


class Publication(TaskRecord[ModelCard]):
    """A publication makes a model of one trained network."""

    architecture: Architecture
    training: str | None = None
    """The id of the record whose network it publishes."""
    int8: bool = False
    timing: TaskRecord[Timing] | None = None

    @property
    def ready(self) -> ReadyModel | None:
        latency = self.timing.result if self.timing else None
        return ReadyModel(self.result, self.result_key, latency) if self.result and self.result_key else None

    def measured(self, request: Selection) -> Footprint | None:
        """Its size is that of the plain file or the raw one, whichever is larger."""
        if not (card := self.result) or not (timing := self.timing and self.timing.result):
            return None
        if request.ships_int8 and not self.int8:
            return None
        latency, files, memory = timing.milliseconds, (ONNX, RAW_ONNX), timing.activation_bytes
        if request.ships_int8 and timing.int8_milliseconds:
            latency, files, memory = timing.int8_milliseconds, (INT8_ONNX, RAW_INT8_ONNX), timing.int8_activation_bytes
        return Footprint(latency=latency, size=max(card.checksum(each).size or 0 for each in files), memory=memory or 0)


class Choice(Model):
    """A choice is what an entry of spec.models came to."""

    request: ModelRequest
    architecture: Architecture | None = None
    model: str | None = None
    failure: Cause | None = None
