"""Runs a classifier for more than its logits: each image's features, and its heat maps."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from mocnn.scores.calibration import Logits
from mocnn_trainer.exporters.anatomy import Anatomy
from mocnn_trainer.exporters.onnx import extend
from mocnn_trainer.exporters.samples import SplitSamples

# A frame of one colour has bars if it was padded, so it is enough that nothing changes along one of the axes.
_BLANK = """
blank (float[batch, 3, side, side] images) => (bool[batch] is_blank)
<int64[1] across = {3}, int64[1] down = {2}, int64[3] all = {1, 2, 3}, float none = {0}>
{
    row_most = ReduceMax(images, across)
    row_least = ReduceMin(images, across)
    row_ranges = Sub(row_most, row_least)
    row_range = ReduceMax<keepdims = 0>(row_ranges, all)
    column_most = ReduceMax(images, down)
    column_least = ReduceMin(images, down)
    column_ranges = Sub(column_most, column_least)
    column_range = ReduceMax<keepdims = 0>(column_ranges, all)
    least_range = Min(row_range, column_range)
    is_blank = Equal(least_range, none)
}
"""
_POOLED = """
pooled (float[batch, channels, height, width] maps) => (float[batch, channels] pooled)
<int64[2] places = {2, 3}> { pooled = ReduceMean<keepdims = 0>(maps, places) }
"""
# A transformer's first tokens, such as its class token, have no place in the image.
_HEATMAPS = """
heatmaps (float[batch, channels, height, width] maps) => (float[batch, {classes}, {side}, {side}] heatmaps)
<int64[3] row = {{0, 0, -1}}, int64[4] grid = {{0, 0, {side}, {side}}},
 int64[1] first = {{{first}}}, int64[1] end = {{{places}}}, int64[1] last_axis = {{2}}>
{{
    by_place = Conv(maps, weights, bias)
    in_a_row = Reshape(by_place, row)
    placed = Slice(in_a_row, first, end, last_axis)
    heatmaps = Reshape(placed, grid)
}}
"""


class Reading(NamedTuple):
    """A reading is what the model made of each of the samples."""

    samples: SplitSamples
    logits: Logits
    features: NDArray[np.float32]
    """They have no columns if the graph has no known form."""
    is_blank: NDArray[np.bool_]


class Reader:
    """A reader adds outputs to a classifier: `is_blank`, and if its form allows, `features` and `heatmaps`."""

    def __init__(self, anatomy: Anatomy, features: list[str]) -> None:
        self.graph = onnx.ModelProto()
        self.graph.CopyFrom(anatomy.classifier)
        graph = self.graph.graph
        graph.output.extend(extend(graph, _BLANK, {}))
        vectors = []
        for name in features:
            vectors.append(name if len(anatomy.shapes[name]) == 1 else f"{name}/pooled")
            if vectors[-1] != name:
                extend(graph, _POOLED, {"maps": name, "pooled": vectors[-1]})
        if vectors:
            graph.node.append(onnx.helper.make_node("Concat", vectors, ["features"], axis=1))
            graph.output.append(onnx.helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, ["batch", None]))
        if head := anatomy.head:
            side = math.isqrt(places := math.prod(anatomy.shapes[head.maps][1:]))
            text = _HEATMAPS.format(classes=len(head.bias), side=side, first=places - side**2, places=places)
            constants = {"weights": head.weights[:, :, None, None], "bias": head.bias}
            graph.output.extend(extend(graph, text, {"maps": head.maps}, **constants))

    def read(self, samples: SplitSamples) -> Reading:
        names = [each.name for each in self.graph.graph.output if each.name != "heatmaps"]  # they'd fill the memory
        found = dict(zip(names, map(np.concatenate, zip(*self._run(names, samples), strict=True)), strict=True))
        features = found.get("features", found["logits"][:, :0])
        return Reading(samples, found["logits"], features, found["is_blank"])

    def heatmaps(self, samples: SplitSamples) -> Iterator[NDArray[np.float32]]:
        """Yields each image's logits by class and place. There are none if the graph's form doesn't allow them."""
        if any(each.name == "heatmaps" for each in self.graph.graph.output):
            for (batch,) in self._run(["heatmaps"], samples):
                yield from batch

    def _run(self, names: list[str], samples: SplitSamples) -> Iterator[list[NDArray[Any]]]:
        return samples.outputs(self.graph.SerializeToString(), names)
