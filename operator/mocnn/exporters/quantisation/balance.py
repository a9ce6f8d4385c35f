"""Rescales channels so that they share a range, without changing the answers (Nagel et al., 2019).

All of a tensor's channels share 256 levels, and in a trained network some are a hundred times larger than others.
"""

from dataclasses import dataclass, field

import numpy as np
import onnx

from mocnn.exporters.quantisation.graph import Graph, Values, attribute
from mocnn.exporters.quantisation.statistics import observe

_SCALE_FREE = "Relu", "Add", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean"
_MOST_GAIN = 64


@dataclass
class _Stream:
    """A stream is a set of tensors whose channels can only be scaled together, as shortcuts add them up."""

    tensors: list[str] = field(default_factory=list)
    writers: list[onnx.NodeProto] = field(default_factory=list)
    readers: list[onnx.NodeProto] = field(default_factory=list)

    @property
    def rounded(self) -> list[str]:
        """Returns the tensors that convolutions read, or else the last before the pool."""
        return [each.input[0] for each in self.readers if each.op_type == "Conv"] or self.tensors[-2:][:1]


def balanced(content: bytes, images: Values) -> bytes:
    graph = Graph(content)
    streams = _streams(graph)
    seen = observe(graph, {name: 1 for stream in streams for name in stream.rounded}, images)
    for stream in streams:
        gains = _evening(np.max([seen[name].peaks for name in stream.rounded], axis=0))
        if mixing := [graph.constants[each.input[1]] for each in stream.readers if _mixes_channels(each)]:
            # Their weights share levels across these channels too, so the two meet halfway (Xiao et al., 2023).
            gains = np.sqrt(gains / _evening(np.max([_usual_weights(each) for each in mixing], axis=0)))
        _scale(graph, stream, gains)
    return graph.to_bytes(graph.nodes)


def _evening(sizes: Values) -> Values:
    """Returns the gains that would bring them all up to the largest."""
    largest = max(float(sizes.max()), 1e-20)
    return (largest / np.maximum(sizes, largest / _MOST_GAIN)).astype(np.float32)


def _usual_weights(filters: Values) -> Values:
    """Returns the usual weight for each input channel, as a share of a filter's largest."""
    sizes = np.abs(filters)
    usual: Values = (sizes / sizes.max(axis=(1, 2, 3), keepdims=True).clip(1e-20)).mean(axis=(0, 2, 3))
    return usual


def _streams(graph: Graph) -> list[_Stream]:
    """Returns only those that nothing but convolutions write, and that every reader can undo the scaling of."""
    stream_of: dict[str, _Stream] = {}
    for node in graph.nodes:
        joined = [stream_of.setdefault(name, _Stream([name])) for name in node.input if name not in graph.constants]
        own = _Stream([node.output[0]], writers=[node])
        if _passes_scale_on(graph, node):
            own.writers = []
            for stream in {id(each): each for each in joined}.values():
                own = _Stream(stream.tensors + own.tensors, stream.writers + own.writers, stream.readers + own.readers)
        else:
            for stream in joined:
                stream.readers.append(node)
        stream_of |= dict.fromkeys(own.tensors, own)
    written = {name for node in graph.nodes for name in node.output[:1]} - graph.outputs
    return [
        stream
        for stream in {id(each): each for each in stream_of.values()}.values()
        if written.issuperset(stream.tensors)
        and stream.readers
        and all(each.op_type == "Conv" and graph.is_layer(each) for each in stream.writers)
        and len({len(graph.constants[each.input[1]]) for each in stream.writers}) == 1
        and all(_can_undo(graph, each) for each in stream.readers)
    ]


def _passes_scale_on(graph: Graph, node: onnx.NodeProto) -> bool:
    if node.op_type == "ReduceMean":
        return set(graph.constants.get(node.input[-1], [1])) in ({2, 3}, {-1, -2})
    return node.op_type in _SCALE_FREE and not graph.constants.keys() & node.input


def _can_undo(graph: Graph, node: onnx.NodeProto) -> bool:
    if node.op_type == "Conv" and graph.is_layer(node):
        return _mixes_channels(node) or graph.constants[node.input[1]].shape[:2] == (attribute(node, "group", 1), 1)
    return node.op_type == "BatchNormalization"


def _mixes_channels(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and attribute(node, "group", 1) == 1


def _scale(graph: Graph, stream: _Stream, gains: Values) -> None:
    def multiply(node: onnx.NodeProto, position: int, factors: Values, axis: int = 0) -> None:
        values = graph.constants[node.input[position]]
        node.input[position] = graph.add((values.swapaxes(axis, -1) * factors).swapaxes(axis, -1).astype(np.float32))

    for node in stream.writers:
        multiply(node, 1, gains)
        multiply(node, 2, gains)
    for node in stream.readers:
        multiply(node, 1, np.reciprocal(gains), axis=int(_mixes_channels(node)))
        if node.op_type == "BatchNormalization":
            multiply(node, 3, gains)  # its mean
