"""The entry point of the TimeModel task, which starts quickly as it needs no torch."""

import onnx

from mocnn.api.errors import MocnnError
from mocnn.documents.latency import Timing
from mocnn.scores import speed
from mocnn.scores.runtime import open_runtime
from mocnn.tasks.timing import TimeModel
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.activations import activation_bytes

_SECONDS = 1.5


def time_model(task: TimeModel, context: Context) -> Timing:
    """A raw model is given the largest frame."""
    keys = {"milliseconds": task.onnx, "int8_milliseconds": task.int8_onnx, "raw_milliseconds": task.raw_onnx}
    files = {field: _read(key, context) for field, key in keys.items() if key}
    calls = [[*speed.onnx_calls(open_runtime(file, task.threads)).values()][-1] for file in files.values()]
    timings = dict(zip(files, speed.milliseconds(calls, _SECONDS, context.heartbeat), strict=True))
    in_float, in_int8 = (files.get(field) for field in ("milliseconds", "int8_milliseconds"))
    return Timing(
        **timings,
        activation_bytes=activation_bytes(onnx.load_from_string(in_float)) if in_float else None,
        int8_activation_bytes=activation_bytes(onnx.load_from_string(in_int8)) if in_int8 else None,
        threads=task.threads,
        processor=speed.processor(),
    )


def _read(key: str, context: Context) -> bytes:
    if not (content := context.with_retries(context.store.read, key)):
        raise MocnnError("ModelMissing", f"{key} was removed from the store.")
    return content
