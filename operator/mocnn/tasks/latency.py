"""The task that learns to predict latency."""

from mocnn.api.network import Architecture
from mocnn.api.search import SearchSpec
from mocnn.api.space import Space
from mocnn.api.trainer import Trainer
from mocnn.documents.assets import Asset
from mocnn.documents.latency import LatencySurvey
from mocnn.tasks.base import Task


class SurveyLatency(Task):
    """Times a sample of the space, and fits a price to each kind of work."""

    name = "latency"
    outcome = LatencySurvey
    entry_point = "mocnn_trainer.tasks.latency:survey_latency"

    space: Space
    image_size: int
    classes: int
    threads: int
    networks: int
    int8: bool = False
    most_flops: int
    """A network with more would be far over every cap, so none is timed."""
    seconds: float | None = None
    architectures: list[Architecture] | None = None
    """The sample, for a family whose costs are measured."""
    assets: dict[str, Asset] | None = None

    def pod(self, spec: SearchSpec) -> Trainer:
        return spec.latency.placing(spec.trainer)
