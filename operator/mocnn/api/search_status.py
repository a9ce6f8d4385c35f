"""The status of an ArchitectureSearch."""

from datetime import datetime
from typing import Literal

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.status import Cause, Status
from mocnn.api.training import Metric


class DatasetStatus(Model):
    """A summary of the prepared images."""

    classes: int
    """How many classes there are."""
    images: int
    """Usable images in all splits."""
    image_size: int
    """The side of the square that they were fitted to."""
    skipped: int
    """Files that could not be used."""
    skipped_files: list[str]
    """The first ten of those, with the cause."""
    notes: list[str]
    """What else deserves a look, such as copies of one image in two of the given splits."""
    scenes: int | None = None
    """How many separate scenes they show. Shots of one thing on one occasion count once."""
    metric: Metric | None = None
    """What every accuracy of this search means."""
    baseline_accuracy: float
    """The validation accuracy of always answering the most common class. For meanAveragePrecision, it is the
    classes' mean prevalence."""


class FrontMember(Model):
    """A network on the front."""

    id: str
    """What `candidate` in spec.models takes."""
    architecture: Architecture
    """The network's shape."""
    accuracy: float
    """Validation accuracy. It is optimistic, because the search selected on it."""
    flops: int
    """Multiply-adds per image."""
    parameters: int
    """Trainable weights."""
    latency_ms: float | None = None
    """Predicted milliseconds per image, if the cost is latency or a pick has a cap on latency, bytes or memory. A
    network that is far over every cap has none."""
    megabytes: float | None = None
    """The predicted size of its float file."""
    int8_latency_ms: float | None = None
    """Predicted milliseconds in int8, if such a pick asks for int8."""
    epochs: int
    """Epochs trained."""
    train_seconds: float
    """From building the network to the last validation."""
    image: str | None = None
    """The trainer image that gave this result, if the search's results come from more than one."""
    shortlisted: bool
    """Whether the epsilon shortlist holds it."""


class CandidateFailure(Cause):
    """Why a candidate gave no result."""

    id: str
    """The candidate."""


class ModelStatus(Model):
    """How one entry of spec.models stands."""

    name: str
    """Its name in spec.models."""
    phase: Literal["Pending", "Training", "Ready", "Failed"]
    """A pick is Pending until the search ends."""
    architecture: Architecture | None = None
    """The shape that was picked."""
    flops: int | None = None
    """Multiply-adds per image."""
    test_accuracy: float | None = None
    """Accuracy on the test split, which nothing was chosen by."""
    latency_ms: float | None = None
    """Measured milliseconds per image, if the search is timed or int8 was asked for. It is of the int8 file, if any."""
    warning: str | None = None
    """What is amiss with a model that is Ready, such as a test score far below its candidate's."""
    failure: Cause | None = None
    """Why it failed."""


class LatencyFit(Model):
    """How well one predictor matches the timings."""

    median_error: float
    """The median relative error, with each network predicted by a fit that left it out."""
    rank_correlation: float
    """Spearman's, between those predictions and the timings."""


class LatencyStatus(LatencyFit):
    """How well latency is predicted."""

    processor: str
    """What the networks were timed on."""
    networks: int
    """How many were timed."""
    flops_only: LatencyFit
    """The same figures for a straight line in FLOPs."""


class SearchStatus(Status):
    """How far a search has come, and what it has found."""

    generation: int = 0
    """The swarm's current generation, counted from 1."""
    trained: int = 0
    """Candidates that this search trained."""
    cached: int = 0
    """Candidates whose result was already in the bucket."""
    failed: int = 0
    """Candidates that gave no result."""
    done: int = 0
    """Trainings that have ended, final models included."""
    total: int = 0
    """Trainings expected in all. Under a limit on time or GPU-hours, it is an estimate."""
    progress: str | None = None
    """Those two, as 3/8."""
    seconds_spent: int | None = None
    """The time that counts toward timeLimit or, without one, from the first task's start to the latest end."""
    time_left: str | None = None
    """Until estimatedFinish."""
    projected_gpu_hours: float | None = None
    """What gpuHours should come to."""
    advice: list[str] | None = None
    """Signs that a wider space or longer training would find a better network."""
    front_size: int = 0
    """Networks on the front."""
    best_accuracy: float | None = None
    """The best validation accuracy so far."""
    hypervolume: float | None = None
    """The front's validation accuracy averaged over cost budgets, spread evenly in log scale across the space."""
    estimated_finish: datetime | None = None
    """When the last model should be ready, at the pace so far."""
    dataset: DatasetStatus | None = None
    """The prepared images."""
    latency: LatencyStatus | None = None
    """How good the predictor is, if networks were timed."""
    front: list[FrontMember] = []
    """Networks that no other beats on both accuracy and cost, cheapest first; thinned evenly past 64."""
    failures: list[CandidateFailure] = []
    """The last five failed candidates."""
    models: list[ModelStatus] = []
    """One entry for each of spec.models."""

    @property
    def says_how_to_retry(self) -> bool:
        return self.dataset is not None

    @property
    def is_stuck(self) -> bool:
        """Waiting for a GPU comes and goes with every Job, so it counts only when nothing runs."""
        return super().is_stuck and not self.running
