"""Rewrites a graph's layers to compute in int8, or at least to store their weights in it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx.helper import make_node

from mocnn.exporters.quantisation.graph import Graph, Values, attribute
from mocnn.exporters.quantisation.rounding import Rounded, round_weights
from mocnn.exporters.quantisation.statistics import Statistics, observe

_COMPUTED_LEVELS, _STORED_LEVELS = 63, 127
"""With all 8 bits, sums overflow on x86 processors that lack VNNI, and the card would not hold there."""
_LARGEST_BIAS = 2**30
_ALIGNED = 4
"""The quick kernels read this many channels at once, so RGB gets an empty fourth."""
_BETWEEN_LAYERS = "Add", "Concat", "MaxPool"
_CLIPS = "Relu", "Clip"


class _Grid(NamedTuple):
    """A grid is the 256 values that a tensor can take."""

    step: float
    constants: tuple[str, str]
    """The names of its step and its zero."""


def observe_layers(graph: Graph, images: Values) -> dict[str, Statistics]:
    """Returns the statistics of every tensor that `in_int8` could need."""
    layers = graph.layers
    axes = dict.fromkeys(_integer_outputs(graph, layers).values(), 1)
    return observe(graph, axes | {each.input[0]: 1 if each.op_type == "Conv" else -1 for each in layers}, images)


def in_int8(graph: Graph, computing: Sequence[onnx.NodeProto], seen: Mapping[str, Statistics]) -> bytes:
    """Those layers compute in int8, and the others only store their weights so."""
    rewriter, results = _Rewriter(graph, seen), _integer_outputs(graph, computing)
    chosen = {each.output[0] for each in computing}
    for node in graph.nodes:
        output = node.output[0]
        if node.op_type in _CLIPS and output in results.values():
            continue  # the grid's ends clip it
        if output in chosen and node.op_type == "Conv":
            rewriter.convolve(node, results[output])
        elif output in chosen:
            rewriter.multiply(node)
        elif output in results:
            rewriter.requantise(node, results[output])
        elif graph.is_layer(node):
            rewriter.store(node)
        else:
            rewriter.nodes.append(node)
    return graph.to_bytes(rewriter.nodes)


def _integer_outputs(graph: Graph, layers: Sequence[onnx.NodeProto]) -> dict[str, str]:
    """Maps the output of each node that puts out int8 to what that has become after any clipping."""
    readers, convolved = graph.readers(), {each.output[0] for each in layers if each.op_type == "Conv"}
    found: dict[str, str] = {}
    for node in graph.nodes:
        output = node.output[0]
        if output in convolved or (node.op_type in _BETWEEN_LAYERS and set(node.input) <= set(found.values())):
            is_clipped = len(readers[output]) == 1 and readers[output][0].op_type in _CLIPS
            found[output] = readers[output][0].output[0] if is_clipped else output
    return found


class _Rewriter:
    """It gives every int8 tensor a float twin under the old name. Twins that nothing reads are dropped later."""

    def __init__(self, graph: Graph, seen: Mapping[str, Statistics]) -> None:
        self._graph, self._seen = graph, seen
        self._grids: dict[str, _Grid] = {}
        self.nodes: list[onnx.NodeProto] = []

    def convolve(self, node: onnx.NodeProto, result: str) -> None:
        given, grid = self._quantised(node.input[0])
        weights, bias = (self._graph.constants[name] for name in node.input[1:])
        least_steps = np.abs(bias) / grid.step / _LARGEST_BIAS + 1e-20
        levels, steps, shift = round_weights(weights, self._seen[node.input[0]], _COMPUTED_LEVELS, least_steps)
        if (lacking := -weights.shape[1] % _ALIGNED) and attribute(node, "group", 1) == 1:
            margins = np.array([(0, 0), (0, lacking), (0, 0), (0, 0)])
            given = self._emit("Pad", [given, self._graph.add(margins.T.ravel())], f"{result}/aligned").output[0]
            levels = np.pad(levels, margins)
        filters = map(self._graph.add, (levels, steps, np.zeros(len(steps), np.int8)))
        whole_bias = self._graph.add(((bias - shift) / steps / grid.step).round().astype(np.int32))
        inputs = [given, *grid.constants, *filters, *self._grid(result).constants, whole_bias]
        self._emit("QLinearConv", inputs, f"{result}/int8").attribute.extend(node.attribute)
        self._emit("DequantizeLinear", [f"{result}/int8", *self._grid(result).constants], result)

    def multiply(self, node: onnx.NodeProto) -> None:
        (given, grid), output = self._quantised(node.input[0]), node.output[0]
        levels, steps, _ = self._rounded(node, _COMPUTED_LEVELS)
        self._emit("MatMulInteger", [given, self._graph.add(levels), grid.constants[1]], f"{output}/sums")
        self._emit("Cast", [f"{output}/sums"], f"{output}/real", to=onnx.TensorProto.FLOAT)
        self._emit("Mul", [grid.constants[0], self._graph.add(steps.ravel())], f"{output}/steps")
        self._emit("Mul", [f"{output}/real", f"{output}/steps"], output)

    def requantise(self, node: onnx.NodeProto, result: str) -> None:
        """The runtime fuses this with the nodes around it."""
        self._emit(node.op_type, node.input, f"{result}/float").attribute.extend(node.attribute)
        self._emit("QuantizeLinear", [f"{result}/float", *self._grid(result).constants], f"{result}/int8")
        self._emit("DequantizeLinear", [f"{result}/int8", *self._grid(result).constants], result)

    def store(self, node: onnx.NodeProto) -> None:
        """The runtime restores the weights once, as it loads."""
        (levels, steps, shift), output = self._rounded(node, _STORED_LEVELS), node.output[0]
        bias = [self._graph.add(self._graph.constants[name] - shift) for name in node.input[2:]]
        self._emit("Cast", [self._graph.add(levels)], f"{output}/levels", to=onnx.TensorProto.FLOAT)
        self._emit("Mul", [f"{output}/levels", self._graph.add(steps)], f"{output}/weights")
        self._emit(node.op_type, [node.input[0], f"{output}/weights", *bias], output).attribute.extend(node.attribute)

    def _rounded(self, layer: onnx.NodeProto, most: int) -> Rounded:
        """Its levels are laid out as the layer's weights are, and its steps broadcast against them."""
        weights, seen = self._graph.constants[layer.input[1]], self._seen[layer.input[0]]
        if layer.op_type == "Conv" or attribute(layer, "transB", 0):
            levels, steps, shift = round_weights(weights, seen, most)
            return Rounded(levels, np.expand_dims(steps, tuple(range(1, weights.ndim))), shift)
        levels, steps, shift = round_weights(weights.T, seen, most)
        return Rounded(levels.T, steps, shift)

    def _quantised(self, tensor: str) -> tuple[str, _Grid]:
        if tensor not in self._grids:
            self._emit("QuantizeLinear", [tensor, *self._grid(tensor).constants], f"{tensor}/int8")
        return f"{tensor}/int8", self._grids[tensor]

    def _grid(self, tensor: str) -> _Grid:
        if tensor not in self._grids:
            low, high = self._seen[tensor].bounds
            step = (high - low) / 255
            constants = self._graph.add(np.float32(step)), self._graph.add(np.uint8(round(-low / step)))
            self._grids[tensor] = _Grid(step, constants)
        return self._grids[tensor]

    def _emit(self, operator: str, inputs: Sequence[str], output: str, **attributes: int) -> onnx.NodeProto:
        self.nodes.append(make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return self.nodes[-1]
