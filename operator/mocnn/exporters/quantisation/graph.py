"""An ONNX graph that is being rewritten, and what its tensors hold on some images."""

import copy
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from mocnn.scores.runtime import open_runtime

Values = NDArray[np.float32]

_BATCH = 4
_WEIGHT_AXES = {"Conv": 4, "Gemm": 2, "MatMul": 2}


class Graph:
    """A graph keeps its constants as arrays, and knows which nodes read each tensor."""

    def __init__(self, content: bytes) -> None:
        self._model = onnx.load_from_string(content)
        self.nodes = list(self._model.graph.node)
        self.constants: dict[str, NDArray[Any]] = {
            each.name: numpy_helper.to_array(each) for each in self._model.graph.initializer
        }
        self.outputs = {each.name for each in self._model.graph.output}
        for layer in self.layers:
            if layer.op_type == "Conv" and not any(layer.input[2:]):
                layer.input[2:] = [self.add(np.zeros(len(self.constants[layer.input[1]]), np.float32))]

    @property
    def layers(self) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if self.is_layer(node)]

    def is_layer(self, node: onnx.NodeProto) -> bool:
        """Returns whether it is a convolution or a matrix product with weights of its own."""
        if node.op_type not in _WEIGHT_AXES or not self.constants.keys() >= set(node.input[1:]) - {""}:
            return False
        return self.constants[node.input[1]].ndim == _WEIGHT_AXES[node.op_type] and node.input[0] not in self.constants

    def add(self, constant: Any) -> str:
        names = (f"constant/{number}" for number in itertools.count(len(self.constants)))
        name = next(each for each in names if each not in self.constants)
        self.constants[name] = np.asarray(constant)
        return name

    def readers(self) -> dict[str, list[onnx.NodeProto]]:
        found = defaultdict(list)
        for node in self.nodes:
            for name in _reads(node):
                found[name].append(node)
        return found

    def watch(self, tensors: Collection[str], images: Values) -> Iterator[dict[str, Values]]:
        """Yields what these tensors hold, a few images at a time."""
        model, names = self._built(self.nodes), list(tensors)
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(names) - self.outputs)
        runtime = open_runtime(model.SerializeToString())
        for batch in np.array_split(images, math.ceil(len(images) / _BATCH)) if names else ():
            yield dict(zip(names, runtime.run(names, {"images": batch}), strict=True))

    def to_bytes(self, nodes: Sequence[onnx.NodeProto]) -> bytes:
        """Returns the file with these nodes in place of its own."""
        model = self._built(nodes)
        _shorten_names(model.graph)
        content: bytes = model.SerializeToString()
        return content

    def _built(self, nodes: Sequence[onnx.NodeProto]) -> onnx.ModelProto:
        """It leaves out the nodes and the constants that no output needs."""
        needed, kept = set(self.outputs), []
        for node in reversed(nodes):
            if needed.intersection(node.output):
                needed.update(_reads(node))
                kept.append(node)
        model = copy.deepcopy(self._model)
        for field in ("node", "initializer", "value_info", "metadata_props"):
            model.graph.ClearField(field)
        model.graph.node.extend(reversed(kept))
        constants = (numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in needed)
        model.graph.initializer.extend(constants)
        return model


def attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    return next((onnx.helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


def has_branches(nodes: Iterable[onnx.NodeProto]) -> bool:
    return any(each.HasField("g") for node in nodes for each in node.attribute)


def _reads(node: onnx.NodeProto) -> list[str]:
    """A branch or a loop also reads the graph's tensors from within."""
    return [*node.input, *(name for each in node.attribute for inner in each.g.node for name in _reads(inner))]


def _shorten_names(graph: onnx.GraphProto) -> None:
    """They would outweigh a small network's weights."""
    if has_branches(graph.node):
        return
    names = {"": ""} | {port.name: port.name for port in (*graph.input, *graph.output)}

    def short(name: str) -> str:
        return names.setdefault(name, f"v{len(names)}")

    for node in graph.node:
        node.name, node.input[:], node.output[:] = "", map(short, node.input), map(short, node.output)
    for tensor in graph.initializer:
        tensor.name = short(tensor.name)
