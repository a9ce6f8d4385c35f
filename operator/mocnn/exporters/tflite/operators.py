"""The LiteRT operators that do the work of each node."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, prod
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, MirrorPadMode, Padding

from mocnn.exporters.tflite.builder import CHANNELS_LAST, Builder, Order, options, plain, shape_in
from mocnn.exporters.tflite.fusion import varying_axes
from mocnn.exporters.tflite.graph import Node, Value


def _convolution(builder: Builder, node: Node) -> None:
    x, weights, bias = node.inputs
    if len(x.shape) != 4:
        raise ValueError("only convolutions over two axes are translated.")
    (down, across), (tall, wide) = node.attributes.get("strides", (1, 1)), node.attributes.get("dilations", (1, 1))
    image, padding = _padded(builder, node, [(weights.shape[2] - 1) * tall + 1, (weights.shape[3] - 1) * wide + 1])
    fields = {"padding": padding, "strideH": down, "strideW": across, "dilationHFactor": tall, "dilationWFactor": wide}
    fields |= _activation(node)
    if 1 < node.attributes.get("group", 1) == x.shape[1]:
        op, kernel = "DEPTHWISE_CONV_2D", builder.read(weights, (1, 2, 3, 0))
        settings = options("DepthwiseConv2D", depthMultiplier=weights.shape[0] // x.shape[1], **fields)
    else:
        op, kernel, settings = "CONV_2D", builder.read(weights, CHANNELS_LAST), options("Conv2D", **fields)
    builder.write(node.output, CHANNELS_LAST, op, [image, kernel, builder.constant(bias.array)], settings)


def _pool(builder: Builder, node: Node) -> None:
    x, kernel = node.inputs[0], node.attributes.get("kernel_shape", node.inputs[0].shape[2:])
    if node.op != "MaxPool" and tuple(kernel) == x.shape[2:] and not any(node.attributes.get("pads", ())):
        _reduce("MEAN", builder, node, axes=[2, 3])  # which in int8 has a scale of its own, unlike a pool
        return
    (down, across), (height, width) = node.attributes.get("strides", (1, 1)), kernel
    image, padding = _padded(builder, node, kernel)
    settings = options("Pool2D", padding=padding, strideH=down, strideW=across, filterHeight=height, filterWidth=width)
    op = "MAX_POOL_2D" if node.op == "MaxPool" else "AVERAGE_POOL_2D"
    builder.write(node.output, CHANNELS_LAST, op, [image], settings)


def _padded(builder: Builder, node: Node, kernel: Sequence[int]) -> tuple[int, int]:
    """Returns the input of a sliding window, and LiteRT's name for its padding. Any other kind takes an operator."""
    x, pads, is_same = node.inputs[0], [], True
    given, strides = node.attributes.get("pads", (0, 0)), node.attributes.get("strides", (1, 1))
    for size, steps, span, stride, before in zip(
        x.shape[2:], node.output.shape[2:], kernel, strides, given, strict=False
    ):
        total = max(0, (steps - 1) * stride + span - size)
        pads.append((before, max(0, total - before)))
        is_same &= steps == ceil(size / stride) and before == total // 2
    image = builder.read(x, CHANNELS_LAST)
    if not np.any(pads):
        return image, Padding.VALID
    if is_same and not (node.attributes.get("count_include_pad") and any(given)):
        return image, Padding.SAME
    pads = [(0, 0), *pads, (0, 0)]
    shape = [size + sum(each) for size, each in zip(shape_in(CHANNELS_LAST, x), pads, strict=True)]
    if node.op == "MaxPool" and x.array.min() < 0:  # zeros could be the maximum, and copies of the edge change nothing
        mirror = options("MirrorPad", mode=MirrorPadMode.SYMMETRIC)
        return builder.add("MIRROR_PAD", [image, builder.integers(pads)], shape, mirror), Padding.VALID
    return builder.add("PAD", [image, builder.integers(pads)], shape), Padding.VALID


def _linear(builder: Builder, node: Node) -> None:
    """Writes it as a 1×1 convolution, for which every runtime takes a scale for each channel."""
    x, weights, bias = node.inputs
    order, shape = _as_image(builder, x, len(x.shape) - 1)
    inputs = builder.read(x, order, shape), builder.constant(weights.array[:, None, None]), builder.constant(bias.array)
    settings = options("Conv2D", strideH=1, strideW=1, **_activation(node))
    builder.place(node.output, builder.add("CONV_2D", inputs, [*shape[:3], len(bias.array)], settings), order)


def _affine(builder: Builder, node: Node) -> None:
    """Writes it as a depthwise 1×1 convolution, which rounds once where a product and a sum would round twice."""
    x, scale, shift = node.inputs[0], node.attributes["scale"], node.attributes["shift"]
    axes = varying_axes(x.shape, scale, shift)
    if not axes and (scale == 1 or shift == 0):
        op, operand = ("Add", shift) if scale == 1 else ("Mul", scale)
        _binary(builder, Node(op, [x, Value(operand, True)], node.output, node.attributes))
        return
    (axis,) = axes or builder.order(x)[-1:]
    order, shape = _as_image(builder, x, axis)
    scale, shift = (np.broadcast_to(each.ravel(), shape[-1]) for each in (scale, shift))
    inputs = builder.read(x, order, shape), builder.constant(scale[None, None, None]), builder.constant(shift)
    settings = options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1, **_activation(node))
    builder.place(node.output, builder.add("DEPTHWISE_CONV_2D", inputs, shape, settings), order)


def _as_image(builder: Builder, value: Value, channels: int) -> tuple[Order, list[int]]:
    """Returns the order and the shape that make a value an image, with that axis for its channels."""
    order = (*(axis for axis in builder.order(value) if axis != channels), channels)
    *rows, columns, depth = [1, *shape_in(order, value)]
    return order, [1, prod(rows), columns, depth]


def _standardise(builder: Builder, node: Node) -> None:
    x, rank = node.inputs[0], len(node.output.shape)
    order, axes = builder.order(x), range(node.attributes.get("axis", -1) % rank, rank)
    tensor, shape, over = builder.read(x, order), shape_in(order, x), builder.integers([*map(order.index, axes)])
    reduced, keep = [1 if axis in axes else x.shape[axis] for axis in order], options("Reducer", keepDims=True)
    mean = builder.add("MEAN", [tensor, over], reduced, keep)
    centred = builder.add("SUB", [tensor, mean], shape, options("Sub"))
    variance = builder.add("MEAN", [builder.add("MUL", [centred, centred], shape, options("Mul")), over], reduced, keep)
    epsilon = builder.constant([node.attributes.get("epsilon", 1e-5)])
    scale = builder.add("RSQRT", [builder.add("ADD", [variance, epsilon], reduced, options("Add"))], reduced)
    builder.write(node.output, order, "MUL", [centred, scale], options("Mul"))


def _reduce(op: str, builder: Builder, node: Node, axes: Sequence[int] = ()) -> None:
    x, order = node.inputs[0], builder.order(node.inputs[0])
    axes = [axis % len(order) for axis in axes or node.constant(1, order)]
    tensor, shape = builder.read(x, order), [1 if axis in axes else x.shape[axis] for axis in order]
    if node.op == "ReduceL2":
        tensor = builder.add("MUL", [tensor, tensor], shape_in(order, x), options("Mul"))
    inputs = tensor, builder.integers(sorted(map(order.index, axes)))
    tensor = builder.add(op, inputs, shape, options("Reducer", keepDims=True))
    if node.op == "ReduceL2":
        tensor = builder.add("SQRT", [tensor], shape)
    kept = [axis for axis in order if node.attributes.get("keepdims", 1) or axis not in axes]
    builder.place(node.output, tensor, tuple(map(sorted(kept).index, kept)))


def _unary(op: str, builder: Builder, node: Node, settings: Any = None) -> None:
    order = builder.order(node.inputs[0])
    builder.write(node.output, order, op, [builder.read(node.inputs[0], order)], settings)


def _gelu(builder: Builder, node: Node) -> None:
    _unary("GELU", builder, node, options("Gelu", approximate=node.attributes["is_approximate"]))


def _leaky_relu(builder: Builder, node: Node) -> None:
    _unary("LEAKY_RELU", builder, node, options("LeakyRelu", alpha=node.attributes.get("alpha", 0.01)))


def _clip(builder: Builder, node: Node) -> None:
    x, order = node.inputs[0], builder.order(node.inputs[0])
    tensor = builder.read(x, order)
    for op, bound in (("MAXIMUM", node.constant(1)), ("MINIMUM", node.constant(2))):
        if bound is not None:
            tensor = builder.add(op, [tensor, builder.constant([bound])], shape_in(order, x))
    builder.place(node.output, tensor, order)


def _binary(builder: Builder, node: Node) -> None:
    order = builder.order(max(node.inputs, key=lambda each: (len(each.shape), not each.is_constant, each.array.size)))
    inputs = [builder.read(each, order) for each in node.inputs]
    settings = None if node.op == "Pow" else options(node.op, **_activation(node))
    builder.write(node.output, order, node.op.upper(), inputs, settings)


def _matrix_product(builder: Builder, node: Node) -> None:
    inputs = [builder.read(each, plain(each)) for each in node.inputs]
    builder.write(node.output, plain(node.output), "BATCH_MATMUL", inputs, options("BatchMatMul"))


def _softmax(builder: Builder, node: Node) -> None:
    x = node.inputs[0]
    order, _ = _as_image(builder, x, node.attributes.get("axis", -1) % len(x.shape))
    builder.write(node.output, order, "SOFTMAX", [builder.read(x, order)], options("Softmax", beta=1.0))


def _concatenate(builder: Builder, node: Node) -> None:
    order = builder.order(min(node.inputs, key=lambda each: each.is_constant))
    settings = options("Concatenation", axis=order.index(node.attributes["axis"] % len(order)))
    builder.write(node.output, order, "CONCATENATION", [builder.read(each, order) for each in node.inputs], settings)


def _slice(builder: Builder, node: Node) -> None:
    x, order = node.inputs[0], builder.order(node.inputs[0])
    cuts = [slice(None)] * len(order)
    if node.op == "Split":
        axis = node.attributes.get("axis", 0)
        start = sum(each.shape[axis] for each in node.attributes["earlier"])
        cuts[axis] = slice(start, start + node.output.shape[axis])
    else:
        bounds = node.constant(1), node.constant(2), node.constant(4, [1] * len(order))
        for axis, *cut in zip(node.constant(3, plain(x)), *bounds, strict=False):
            cuts[axis] = slice(*cut)
    starts, ends, steps = map(builder.integers, np.transpose([cuts[axis].indices(x.shape[axis]) for axis in order]))
    inputs = builder.read(x, order), starts, ends, steps
    builder.write(node.output, order, "STRIDED_SLICE", inputs, options("StridedSlice"))


def _pad(builder: Builder, node: Node) -> None:
    if node.attributes.get("mode", b"constant") != b"constant" or node.constant(2, 0):
        raise ValueError("only padding with zeros is translated.")
    x, order = node.inputs[0], builder.order(node.inputs[0])
    pads = node.constant(1).reshape(2, len(order)).T[[*order]]
    builder.write(node.output, order, "PAD", [builder.read(x, order), builder.integers(pads)])


def _resize(builder: Builder, node: Node) -> None:
    way = node.attributes.get("mode"), node.attributes.get("coordinate_transformation_mode", b"half_pixel")
    if way == (b"linear", b"half_pixel"):
        op, settings = "RESIZE_BILINEAR", options("ResizeBilinear", halfPixelCenters=True)
    elif way == (b"nearest", b"asymmetric"):
        op, settings = "RESIZE_NEAREST_NEIGHBOR", options("ResizeNearestNeighbor")
    else:
        raise ValueError("only bilinear and nearest resizing are translated.")
    inputs = builder.read(node.inputs[0], CHANNELS_LAST), builder.integers(node.output.shape[2:])
    builder.write(node.output, CHANNELS_LAST, op, inputs, settings)


def _reshape(builder: Builder, node: Node) -> None:
    builder.place(node.output, builder.holder(node.inputs[0], plain(node.inputs[0])), plain(node.output))


def _transpose(builder: Builder, node: Node) -> None:
    """It moves no numbers, and only renames the axes."""
    x, order = node.inputs[0], builder.order(node.inputs[0])
    moved = node.attributes.get("perm", plain(x)[::-1])
    builder.place(node.output, builder.holder(x, order), tuple(map(moved.index, order)))


def _activation(node: Node) -> dict[str, int]:
    return {"fusedActivationFunction": getattr(ActivationFunctionType, node.attributes.get("activation", "NONE"))}


OPERATORS: dict[str, Callable[[Builder, Node], None]] = {
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Pow"], _binary),
    **dict.fromkeys(["AveragePool", "GlobalAveragePool", "MaxPool"], _pool),
    **dict.fromkeys(["Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"], _reshape),
    **dict.fromkeys(["Slice", "Split"], _slice),
    **{op: partial(_unary, op.upper()) for op in ("Abs", "Elu", "Exp", "Neg", "Relu", "Relu6", "Sqrt", "Tanh")},
    "Affine": _affine,
    "Clip": _clip,
    "Concat": _concatenate,
    "Conv": _convolution,
    "Gelu": _gelu,
    "HardSwish": partial(_unary, "HARD_SWISH"),
    "LeakyRelu": _leaky_relu,
    "Linear": _linear,
    "MatMul": _matrix_product,
    "Pad": _pad,
    "ReduceL2": partial(_reduce, "SUM"),
    "ReduceMax": partial(_reduce, "REDUCE_MAX"),
    "ReduceMean": partial(_reduce, "MEAN"),
    "ReduceSum": partial(_reduce, "SUM"),
    "Resize": _resize,
    "Sigmoid": partial(_unary, "LOGISTIC"),
    "Softmax": _softmax,
    "Standardise": _standardise,
    "Transpose": _transpose,
}
