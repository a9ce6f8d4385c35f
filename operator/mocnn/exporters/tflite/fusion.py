"""Rewrites a graph into fewer and larger nodes, as each tensor between two nodes costs time, and in int8 precision.

It brings in four nodes that ONNX lacks. `Affine` multiplies by `scale` and adds `shift`, which vary along one axis at
most. `Linear` has a Conv's inputs, and works on the last axis. `Standardise` is a LayerNormalization with no weights.
`Relu6` is a Clip. A node's `activation` is applied to its result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from mocnn.exporters.tflite.graph import Node, TracedGraph, Value

_ACTIVATIONS = {"Relu": "RELU", "Relu6": "RELU6"}
_GELU_NODES = 4
"""How far a GELU reaches to each side of its curve."""
_TAKE_AN_ACTIVATION = {"Conv", "Linear", "Affine", "Add", "Sub", "Mul"}


def fuse(graph: TracedGraph) -> None:
    for node in [node for node in graph.nodes if node.op in ("Erf", "Tanh")]:
        _find_gelu(graph, node)
    graph.nodes = [part for node in graph.nodes for part in _lowered(node)]
    for node in graph.nodes.copy():
        before = graph.producer(node.inputs[0])
        if before and graph.only_reader(before.output) is node and _absorb(before, node):
            before.output = node.output
            graph.nodes.remove(node)


def varying_axes(shape: tuple[int, ...], *arrays: NDArray[Any]) -> list[int]:
    """Returns the axes of a tensor of that shape along which the arrays vary, when they are broadcast to it."""
    sizes = np.broadcast_shapes((1,) * len(shape), *(each.shape for each in arrays))
    return [axis for axis, size in enumerate(sizes) if size > 1]


def _find_gelu(graph: TracedGraph, curve: Node) -> None:
    """Exporters spell GELU in several ways, so it is known by its values: x runs into the curve, and GELU(x) out."""
    sources, later = [curve.inputs[0]], [curve]
    while len(sources) < _GELU_NODES and (node := graph.producer(sources[-1])):
        sources.append(_variable(node))
    while len(later) < _GELU_NODES and (node := graph.only_reader(later[-1].output)):
        later.append(node)
    for source in sources:
        x = source.array
        bend = erf(x / 2**0.5) if curve.op == "Erf" else np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))
        for last in later:
            if last.output.shape == x.shape and np.allclose(last.output.array, x * (1 + bend) / 2, 1e-4, 1e-5):
                last.op, last.inputs, last.attributes = "Gelu", [source], {"is_approximate": curve.op == "Tanh"}
                _drop_unread(graph)
                return


def _variable(node: Node) -> Value:
    return next(value for value in node.inputs if not value.is_constant)


def _drop_unread(graph: TracedGraph) -> None:
    needed = {graph.logits}
    for node in reversed(graph.nodes):
        needed.update(node.inputs if node.output in needed else ())
    graph.nodes = [node for node in graph.nodes if node.output in needed]


def _lowered(node: Node) -> list[Node]:
    x, y, given = _variable(node), node.output, node.attributes
    match node.op:
        case "Add" | "Sub" | "Mul" | "Div" if x.shape == y.shape and any(each.is_constant for each in node.inputs):
            is_first = node.inputs[0] is x
            other = node.constant(1 if is_first else 0)
            if len(varying_axes(x.shape, other)) > 1 or (node.op != "Add" and node.op != "Mul" and not is_first):
                return [node]
            if node.op in ("Add", "Sub"):
                return [_affine(x, y, 1, other if node.op == "Add" else -other)]
            return [_affine(x, y, other if node.op == "Mul" else 1 / other, 0)]
        case "BatchNormalization":
            gain, bias, mean, variance = (each.array.reshape(-1, *[1] * len(x.shape[2:])) for each in node.inputs[1:])
            scale = gain / np.sqrt(variance + given.get("epsilon", 1e-5))
            return [_affine(x, y, scale, bias - mean * scale)]
        case "LayerNormalization":
            standard = Value(y.array)
            return [
                Node("Standardise", [x], standard, given),
                _affine(standard, y, node.constant(1), node.constant(2, 0)),
            ]
        case "HardSigmoid":
            line, clipped = Value(y.array), Value(y.array)
            return [
                _affine(x, line, 6 * given.get("alpha", 0.2), 6 * given.get("beta", 0.5)),
                Node("Relu6", [line], clipped),
                _affine(clipped, y, 1 / 6, 0),
            ]
        case "Clip" if (node.constant(1), node.constant(2)) == (0, 6):
            return [Node("Relu6", [x], y)]
        case "Conv":
            return [_weighted("Conv", node, node.constant(1))]
        case "Gemm" | "MatMul" if node.inputs[1].is_constant and len(node.inputs[1].shape) == 2:
            return [_weighted("Linear", node, node.constant(1) if given.get("transB") else node.constant(1).T)]
    return [node]


def _affine(x: Value, y: Value, scale: Any, shift: Any) -> Node:
    return Node("Affine", [x], y, {"scale": np.asarray(scale, np.float32), "shift": np.asarray(shift, np.float32)})


def _weighted(op: str, node: Node, weights: NDArray[np.float32]) -> Node:
    bias = node.constant(2, np.zeros(len(weights), np.float32))
    return Node(op, [node.inputs[0], Value(weights, True), Value(bias, True)], node.output, node.attributes)


def _absorb(first: Node, second: Node) -> bool:
    """Makes the first node do the second's work too, if it can."""
    if "activation" in first.attributes:
        return False
    if second.op in _ACTIVATIONS and first.op in _TAKE_AN_ACTIVATION:
        first.attributes["activation"] = _ACTIVATIONS[second.op]
        return True
    if second.op != "Affine":
        return False
    shape, scale, shift = first.output.shape, second.attributes["scale"], second.attributes["shift"]
    if first.op == "Affine":
        both = {"scale": first.attributes["scale"] * scale, "shift": first.attributes["shift"] * scale + shift}
        if len(varying_axes(shape, *both.values())) <= 1:
            first.attributes = both
            return True
    channels = {"Conv": 1, "Linear": len(shape) - 1}.get(first.op)
    if channels and set(varying_axes(shape, scale, shift)) <= {channels}:
        _, weights, bias = first.inputs
        weights.array = (weights.array.T * scale.ravel()).T
        bias.array = bias.array * scale.ravel() + shift.ravel()
        return True
    return False
