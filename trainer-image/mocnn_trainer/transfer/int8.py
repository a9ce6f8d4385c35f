"""Runs a frozen backbone in ONNX Runtime, with its matrix products in int8."""

import logging
from collections.abc import Callable
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from mocnn.scores.runtime import open_runtime
from mocnn_trainer.exporters.onnx import trace


def quantised(network: nn.Module, side: int, scratch: Path) -> Callable[[Tensor], Tensor]:
    """The weights' range is reduced, or the sums would overflow on processors that lack VNNI."""
    graph, file = trace(network, (3, side, side)), scratch / "int8.onnx"
    graph.graph.ClearField("value_info")  # the quantiser infers the shapes again, and refuses any that are there
    logging.getLogger().setLevel(logging.ERROR)  # it advises a pre-processing that gains nothing here
    quantize_dynamic(graph, file, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    runtime = open_runtime(file.read_bytes(), torch.get_num_threads())
    return lambda images: torch.from_numpy(runtime.run(None, {"images": images.contiguous().numpy()})[0])
