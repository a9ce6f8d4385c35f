"""Quantises an ONNX classifier as far as it can bear.

Weights take most of a file, and survive rounding well. Activations are what breaks a small network, above all in
its first layers. So all but the smallest layers are stored in int8, and only as many of the last layers compute in
int8 as leave the answers nearly unchanged.
"""

import copy
import logging
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static

from mocnn.scores.calibration import Probabilities

log = logging.getLogger(__name__)

MIN_SHRINKAGE = 2.5

_LAYERS = ("Conv", "Gemm", "MatMul")
_BETWEEN_LAYERS = ("Add", "Concat", "Relu", "Clip", "MaxPool")
_SHARES_IN_INT8 = (1, 1 / 2, 1 / 4)
_MAX_DRIFT = 0.01
_SHARES_STORED_IN_FLOAT = (0.08, 0.03, 0)
"""Of all weights. The smallest layers, such as depthwise ones, suffer most from rounding and save the least."""
_RANGE_BATCH = 8


class Quantized(NamedTuple):
    content: bytes
    layers: int
    int8_layers: int


def quantize(
    content: bytes, examples: NDArray[np.float32], probabilities_of: Callable[[bytes], Probabilities]
) -> Quantized:
    """`examples` set the activations' ranges. `probabilities_of` runs a file on the images that choose, unlabelled."""
    expected, model = probabilities_of(content), onnx.load_from_string(content)
    max_bytes = len(content) / MIN_SHRINKAGE
    _shorten_names(model.graph)
    layers = [index for index, node in enumerate(model.graph.node) if node.op_type in _LAYERS]
    for count in sorted({int(share * len(layers)) for share in _SHARES_IN_INT8} - {0}, reverse=True):
        trial = _shrink(_compute_in_int8(model, layers[-count], examples), max_bytes)
        if len(trial) > max_bytes:
            continue
        # The share of probability that moved to another class, which is about the share of answers that will.
        drift = np.abs(probabilities_of(trial) - expected).sum(axis=1).mean() / 2
        log.info("with %d of %d layers in int8, %.2f%% of the probability moves", count, len(layers), 100 * drift)
        if drift <= _MAX_DRIFT:
            return Quantized(trial, len(layers), count)
    return Quantized(_shrink(model, max_bytes), len(layers), 0)


class _Examples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: NDArray[np.float32]) -> None:
        self._batches = iter(np.array_split(images, math.ceil(len(images) / _RANGE_BATCH)))

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(({"images": batch} for batch in self._batches), None)


def _compute_in_int8(model: onnx.ModelProto, first_node: int, examples: NDArray[np.float32]) -> onnx.ModelProto:
    nodes = [node for node in model.graph.node[first_node:] if node.op_type in _LAYERS + _BETWEEN_LAYERS]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quant_pre_process(model, source, skip_optimization=True, skip_symbolic_shape=True)
        quantize_static(
            source,
            target,
            _Examples(examples),
            op_types_to_quantize=_LAYERS + _BETWEEN_LAYERS,
            nodes_to_quantize=[node.name for node in nodes],
            per_channel=True,
            # With all 8 bits, sums overflow on x86 processors that lack VNNI, and the card would not hold there.
            reduce_range=True,
            activation_type=QuantType.QUInt8,
        )
        return onnx.load(target)


def _shrink(model: onnx.ModelProto, max_bytes: float) -> bytes:
    """The gentlest rounding that fits, or else the smallest file."""
    for share in _SHARES_STORED_IN_FLOAT:
        if len(content := _store_in_int8(copy.deepcopy(model), share)) <= max_bytes:
            break
    return content


def _store_in_int8(model: onnx.ModelProto, share_in_float: float) -> bytes:
    """Round the weights of the layers that compute in float. The runtime restores them once, as it loads."""
    graph = model.graph
    floats = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT}
    layers = {node.input[1]: node for node in graph.node if node.op_type in _LAYERS and node.input[1] in floats}
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    left_in_float, restoring = share_in_float * sum(sizes.values()), []
    for name in sorted(layers, key=sizes.__getitem__):
        left_in_float -= sizes[name]
        if left_in_float >= 0:
            continue
        values = numpy_helper.to_array(floats[name])
        largest = np.abs(values).max(axis=_input_axes(layers[name], values.ndim), keepdims=True)
        scale = np.where(largest > 0, largest / 127, 1).astype(np.float32)
        floats[name].CopyFrom(numpy_helper.from_array((values / scale).round().astype(np.int8), f"{name}_int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}_step"))
        restoring += [
            helper.make_node("Cast", [f"{name}_int8"], [f"{name}_steps"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}_steps", f"{name}_step"], [name]),
        ]
    for node in reversed(restoring):
        graph.node.insert(0, node)
    graph.ClearField("value_info")
    content: bytes = model.SerializeToString()
    return content


def _input_axes(layer: onnx.NodeProto, dimensions: int) -> tuple[int, ...]:
    """The axes of a layer's weights that feed one output channel, and so share a scale."""
    is_transposed = any(each.name == "transB" and each.i for each in layer.attribute)
    return tuple(range(1, dimensions)) if layer.op_type == "Conv" or is_transposed else (0,)


def _shorten_names(graph: onnx.GraphProto) -> None:
    """The quantiser repeats each name several times, which would outweigh a small network's weights."""
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a branch or a loop refers to these names from within
    names = {"": ""} | {port.name: port.name for port in (*graph.input, *graph.output)}

    def short(name: str) -> str:
        return names.setdefault(name, f"v{len(names)}")

    for index, node in enumerate(graph.node):
        node.name, node.input[:], node.output[:] = f"n{index}", map(short, node.input), map(short, node.output)
    for tensor in graph.initializer:
        tensor.name = short(tensor.name)
    graph.ClearField("value_info")
