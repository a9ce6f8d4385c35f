"""Counts the memory that a model's activations need, for a runtime that reuses it as a microcontroller's does."""

import math

import onnx
from onnx import helper, shape_inference

_IN_PLACE = {
    *("Add", "Sub", "Mul", "Div", "Relu", "Clip", "HardSwish", "HardSigmoid", "Sigmoid", "Erf", "Cast"),
    *("BatchNormalization", "Reshape", "Flatten", "Pad"),
}
_CONVERSIONS = {"QuantizeLinear", "DequantizeLinear"}
"""A runtime fuses these with their neighbours, so they make no copy."""


def activation_bytes(model: onnx.ModelProto) -> int:
    """Returns the most bytes that are alive at once, for one image."""
    graph = shape_inference.infer_shapes(_for_one_image(model), data_prop=True).graph
    sizes, nodes = _sizes(graph), list(graph.node)
    last_read = {name: at for at, node in enumerate(nodes) for name in node.input}
    buffers = {graph.input[0].name: graph.input[0].name}  # of the tensors that are alive
    peak = 0
    for at, node in enumerate(nodes):
        if not (given := [name for name in node.input if name in buffers]):
            continue
        staying = {name: buffer for name, buffer in buffers.items() if last_read.get(name, at) > at}
        output = node.output[0]
        spent = (buffers[name] for name in given if buffers[name] not in staying.values())
        if node.op_type in _CONVERSIONS:
            staying[output] = buffers[given[0]]
        else:
            fitting = (each for each in spent if sizes.get(each, 0) >= sizes.get(output, 0) or node.op_type == "Pad")
            staying[output] = next(fitting, output) if node.op_type in _IN_PLACE else output
        peak = max(peak, sum(sizes.get(buffer, 0) for buffer in {*buffers.values(), *staying.values()}))
        buffers = staying
    return peak


def _for_one_image(model: onnx.ModelProto) -> onnx.ModelProto:
    model.graph.ClearField("value_info")
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = 1
    return model


def _sizes(graph: onnx.GraphProto) -> dict[str, int]:
    """Where convolutions compute in int8, such a runtime is given bytes and keeps every map in bytes."""
    convolutions = {node.op_type for node in graph.node} & {"Conv", "QLinearConv"}
    sizes = {}
    for each in (*graph.input, *graph.value_info):
        tensor = each.type.tensor_type
        width = 1 if convolutions == {"QLinearConv"} else helper.tensor_dtype_to_np_dtype(tensor.elem_type).itemsize
        sizes[each.name] = width * math.prod(side.dim_value for side in tensor.shape.dim)
    return sizes
