"""A trained model as safetensors and ONNX."""

import hashlib
import json
import logging
import os
import warnings

import numpy as np
import onnx
import onnxruntime
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mocnn.store import keys
from mocnn_trainer.context import Context, PermanentError

_OPSET = 18
_TOLERANCE = 1e-3


class Export:
    def __init__(self, model: nn.Module, input_shape: tuple[int, ...], classes: list[str]) -> None:
        self._model = model.cpu().eval().to(memory_format=torch.contiguous_format)
        graph = trace(model, input_shape)
        onnx.helper.set_model_props(graph, {"classes": json.dumps(classes)})
        self.weights, self.onnx = (
            safetensors.torch.save({name: value.clone() for name, value in model.state_dict().items()}),
            graph.SerializeToString(),
        )
        self._runtime = open_runtime(self.onnx, int(os.environ.get("OMP_NUM_THREADS", 0)))

    def logits(self, inputs: Tensor) -> NDArray[np.float32]:
        logits: NDArray[np.float32] = self._runtime.run(None, {"images": inputs.contiguous().numpy()})[0]
        return logits

    def check(self, inputs: Tensor) -> float:
        """The largest gap between ONNX Runtime's logits and torch's. Raises if it is more than rounding."""
        with torch.no_grad():
            expected = self._model(inputs).numpy()
        if not np.isfinite(expected).all():
            raise PermanentError("Diverged", "The trained model answers NaN. Lower its learning rate.")
        difference = float(np.abs(self.logits(inputs) - expected).max())
        if not difference <= _TOLERANCE * max(1, np.abs(expected).max()):
            raise PermanentError("ExportMismatch", f"The ONNX model's logits differ from torch's by {difference:.3g}.")
        return difference

    def publish(self, context: Context) -> str:
        """Returns the digest of the weights, by which the task's card finds both files."""
        digest = hashlib.sha256(self.weights).hexdigest()[:16]
        for name, content in ((keys.WEIGHTS, self.weights), (keys.ONNX, self.onnx)):
            context.with_retries(
                context.store.write, keys.model_file(context.attempt.result_key, digest, name), content
            )
        return digest


def trace(model: nn.Module, input_shape: tuple[int, ...]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model.eval(),
            (torch.zeros(2, *input_shape),),
            input_names=["images"],
            output_names=["logits"],
            dynamic_shapes=({0: "batch"},),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        node.ClearField("metadata_props")  # stack traces, with paths of the machine that trained it
    return graph


def open_runtime(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow the next network
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
