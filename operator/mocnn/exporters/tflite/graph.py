"""An ONNX graph for one image, in which every shape and every constant is known."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray


@dataclass(eq=False)
class Value:
    """A value is a tensor, with what it held when the graph was traced."""

    array: NDArray[Any]
    is_constant: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape


@dataclass(eq=False)
class Node:
    """A node is one operation, which has one result."""

    op: str
    inputs: list[Value]
    output: Value
    attributes: dict[str, Any] = field(default_factory=dict)

    def constant(self, position: int, default: Any = None) -> Any:
        """Returns the input at that position, or the default if it was left out."""
        if position >= len(self.inputs) or not self.inputs[position].array.size:
            return default
        if not self.inputs[position].is_constant:
            raise ValueError(f"input {position} of a {self.op} depends on the image.")
        return self.inputs[position].array


@dataclass
class TracedGraph:
    """It holds nodes in the order in which they run."""

    images: Value
    nodes: list[Node]
    logits: Value

    def producer(self, value: Value) -> Node | None:
        return next((node for node in self.nodes if node.output is value), None)

    def only_reader(self, value: Value) -> Node | None:
        readers = [node for node in self.nodes if value in node.inputs]
        return readers[0] if len(readers) == 1 and value is not self.logits else None


def trace(onnx_file: bytes, side: int) -> TracedGraph:
    """Runs the graph once on noise. A node whose result doesn't depend on the pixels becomes a constant."""
    model = onnx.load_from_string(onnx_file)
    images = Value(np.random.default_rng(0).random((1, 3, side, side), np.float32))
    values = {each.name: Value(onnx.numpy_helper.to_array(each), True) for each in model.graph.initializer}
    values |= {"images": images, "": Value(np.empty(0), True)}
    results, nodes = _every_result(model, images.array), []
    for each in model.graph.node:
        inputs = [values[name] for name in each.input]
        is_constant = each.op_type == "Shape" or all(value.is_constant for value in inputs)
        values |= {name: Value(results[name], is_constant) for name in each.output if name}
        attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in each.attribute}
        if not is_constant:
            outputs = [values[name] for name in each.output if name]
            # The parts of a Split become a node each, which knows the parts before it.
            nodes += [
                Node(each.op_type, inputs.copy(), output, attributes | {"earlier": outputs[:position]})
                for position, output in enumerate(outputs if each.op_type == "Split" else outputs[:1])
            ]
    return TracedGraph(images, nodes, values["logits"])


def _every_result(model: onnx.ModelProto, images: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
    names = [name for node in model.graph.node for name in node.output if name]
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return dict(zip(names, runtime.run(names, {"images": images}), strict=True))
