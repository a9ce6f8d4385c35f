"""Wraps a classifier's graph in its own preprocessing, so that it takes decoded images of any size."""

import io

import numpy as np
import onnx
from numpy.typing import NDArray
from PIL import Image

from mocnn.documents.preprocessing import Preprocessing
from mocnn.problems import problem_in

_FILTERED_SIDE, _OVERSAMPLING = 320, 2
"""Filtering a whole camera frame would take far longer than a small network, so rows and columns are first skipped."""
_STRETCH = """
    sides = Constant<value_ints = [{size}, {size}]>()
"""
_FIT_WHOLE = """
    real = Cast<to = 1>(frame_sides)
    longest = ReduceMax(real)
    size = Constant<value_float = {size}.0>()
    enlarged = Mul(real, size)
    scaled = Div(enlarged, longest)
    nearest = Round(scaled)
    whole = Cast<to = 7>(nearest)
    one = Constant<value_int = 1>()
    sides = Max(whole, one)
"""
# Pillow's bicubic filter. Like Pillow, it resizes one way and then the other, and returns to 8 bits after each.
_BICUBIC = 'mode = "cubic", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1'
# Pad names no axes: ONNX Runtime mishandles them when it reorders an int8 network's channels.
_PREPROCESSING = """
preprocessing (uint8[batch, height, width, 3] frames) => (float[batch, 3, {size}, {size}] square)
<float black = {{0}}, float white = {{255}}, int64[1] second = {{1}}, int64 two = {{2}}, int64[1] rgb = {{3}},
 int64[2] full = {{{size}, {size}}}, int64[2] none = {{0, 0}}, int64[2] most = {{{most}, {most}}}>
{{
    count = Shape<end = 1>(frames)
    frame_sides = Shape<start = 1, end = 3>(frames)
    {sides}
    thinned_sides = Min(frame_sides, most)
    thinned_shape = Concat<axis = 0>(count, thinned_sides, rgb)
    thinned = Resize<mode = "nearest">(frames, , , thinned_shape)
    planes = Transpose<perm = [0, 3, 1, 2]>(thinned)
    levels = Cast<to = 1>(planes)

    old_height = Shape<start = 1, end = 2>(thinned)
    new_width = Gather(sides, second)
    across_shape = Concat<axis = 0>(count, rgb, old_height, new_width)
    across = Resize<{bicubic}>(levels, , , across_shape)
    across_rounded = Round(across)
    across_levels = Clip(across_rounded, black, white)

    down_shape = Concat<axis = 0>(count, rgb, sides)
    down = Resize<{bicubic}>(across_levels, , , down_shape)
    down_rounded = Round(down)
    fitted = Clip(down_rounded, black, white)

    margins = Sub(full, sides)
    before = Div(margins, two)
    after = Sub(margins, before)
    pads = Concat<axis = 0>(none, before, none, after)
    padded = Pad(fitted, pads, white)
    square = Div(padded, white)
}}
"""
_ACTIVATION = """
activation (float[batch, {classes}] scores) => (float[batch, {classes}] probabilities)
{{ probabilities = {operator}(scores) }}
"""
_ONE_FRAME = """
one (uint8[height, width, 3] image) => (uint8[1, height, width, 3] frame)
<int64[1] first = {0}> { frame = Unsqueeze(image, first) }
"""


def raw_graph(classifier: onnx.ModelProto, preprocessing: Preprocessing) -> onnx.ModelProto:
    """The graph goes from `image`, uint8 H×W×3, to `probabilities`, 1×classes."""
    model, before = frames_graph(classifier, preprocessing), onnx.parser.parse_graph(_ONE_FRAME)
    model.graph.CopyFrom(onnx.compose.merge_graphs(before, model.graph, [("frame", "frames")], name="raw"))
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 1
    return model


def frames_graph(classifier: onnx.ModelProto, preprocessing: Preprocessing) -> onnx.ModelProto:
    """The graph goes from `frames`, uint8 N×H×W×3, to `probabilities`, N×classes."""
    classes = classifier.graph.output[0].type.tensor_type.shape.dim[1].dim_value
    network = onnx.compose.add_prefix(classifier, "network/")
    problem = problem_in({each.key: each.value for each in classifier.metadata_props})
    before = preprocessing_graph(preprocessing)
    after = onnx.parser.parse_graph(_ACTIVATION.format(classes=classes, operator=problem.activation))
    graph = onnx.compose.merge_graphs(before, network.graph, [("square", "network/images")])
    network.graph.CopyFrom(onnx.compose.merge_graphs(graph, after, [("network/logits", "scores")], name="frames"))
    network.graph.ClearField("value_info")  # these name the batch otherwise
    return network


def preprocessing_graph(preprocessing: Preprocessing) -> onnx.GraphProto:
    """Returns what `mocnn.images.preprocess` does to decoded pixels."""
    size = preprocessing.image_size
    sides = _STRETCH if preprocessing.fit == "stretch" else _FIT_WHOLE
    values = {"size": size, "most": max(_FILTERED_SIDE, _OVERSAMPLING * size), "bicubic": _BICUBIC}
    return onnx.parser.parse_graph(_PREPROCESSING.format(sides=sides.format(size=size), **values))


def reference_image() -> tuple[NDArray[np.uint8], bytes]:
    """Returns a made-up picture and its PNG.

    It is not square, and changes under a turn, a flip or a swap of channels.
    """
    rows, columns = np.mgrid[:240, :320]
    stripes = 255 * (columns // 3 % 2)
    pixels = np.dstack([columns * 255 // 320, rows, np.where(rows > columns, stripes, 60)]).astype(np.uint8)
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return pixels, png.getvalue()
