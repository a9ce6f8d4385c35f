"""The task that measures networks without training them."""

from typing import Any

from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.api.trainer import Trainer
from mocnn.api.training import Metric
from mocnn.documents.assets import Asset
from mocnn.documents.survey import Survey
from mocnn.registry import FAMILIES
from mocnn.tasks.base import Task


class Measure(Task):
    """Builds networks and counts their costs."""

    name = "survey"
    outcome = Survey
    entry_point = "mocnn_trainer.tasks.survey:run"
    takes_gpu = True
    takes_all_cores = True

    space: Space
    dataset_digest: str
    assets: dict[str, Asset]
    metric: Metric
    with_workload: bool
    seconds: float | None = None
    """About how long a family's own survey may take."""
    architectures: list[Architecture] | None = None
    """By default the whole space, or a sample of a large one."""

    def pod(self, spec: Any) -> Trainer:
        trainer = super().pod(spec)
        probes = FAMILIES[self.space.family].survey is not None and self.architectures is None
        return trainer if probes else trainer.model_copy(update={"gpus": 0})
