"""The task that times a final model."""

from mocnn.api.search import SearchSpec
from mocnn.api.trainer import Trainer
from mocnn.documents.latency import Timing
from mocnn.tasks.base import Task


class TimeModel(Task):
    """Measures an exported model in ONNX Runtime."""

    name = "timing"
    outcome = Timing
    entry_point = "mocnn_trainer.tasks.latency:time_model"

    onnx: str
    """Its key in the store."""
    int8_onnx: str | None = None
    threads: int

    def pod(self, spec: SearchSpec) -> Trainer:
        return spec.latency.placing(spec.trainer)
