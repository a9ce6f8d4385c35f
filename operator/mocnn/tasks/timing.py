"""The task that times a final model."""

from collections.abc import Mapping
from typing import Self

from mocnn.api.search import SearchSpec
from mocnn.api.trainer import Trainer
from mocnn.documents.cards import INT8_ONNX, ONNX, RAW_ONNX
from mocnn.documents.files import StoredFile
from mocnn.documents.latency import Timing
from mocnn.tasks.base import Task


class TimeModel(Task):
    """Measures an exported model in ONNX Runtime."""

    name = "timing"
    outcome = Timing
    entry_point = "mocnn_trainer.tasks.timing:time_model"

    onnx: str
    """Its key in the store."""
    int8_onnx: str | None = None
    raw_onnx: str | None = None
    threads: int

    @classmethod
    def of(cls, files: Mapping[str, StoredFile], threads: int) -> Self:
        int8, raw = (files[name].key if name in files else None for name in (INT8_ONNX, RAW_ONNX))
        return cls(onnx=files[ONNX].key, int8_onnx=int8, raw_onnx=raw, threads=threads)

    def pod(self, spec: SearchSpec) -> Trainer:
        return spec.latency.placing(spec.trainer)
