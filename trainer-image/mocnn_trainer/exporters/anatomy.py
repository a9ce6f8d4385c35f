"""Finds a classifier's features, and its pooling and linear head, in its ONNX graph."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from mocnn.scores.runtime import open_runtime

_POOLS = ("ReduceMean", "GlobalAveragePool", "AveragePool")
_LAYERS = ("Gemm", "MatMul", "Conv")
_LEVELS = 3
"""The last maps of so many sizes. A small network's last alone tell other things from its own less well."""


class PooledHead(NamedTuple):
    """The logits are `weights` times the mean of the tensor `maps` over its places, plus `bias`."""

    maps: str
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]


class Anatomy:
    """An anatomy says what a traced classifier is made of.

    It goes by shapes and behaviour, and so serves every family.
    """

    def __init__(self, classifier: onnx.ModelProto) -> None:
        self.classifier = classifier
        types = {each.name: each.type.tensor_type for each in classifier.graph.value_info}
        dimensions = {name: each.shape.dim for name, each in types.items() if each.elem_type == onnx.TensorProto.FLOAT}
        self.shapes = {
            name: [each.dim_value for each in dims[1:]]
            for name, dims in dimensions.items()
            if len(dims) > 1 and dims[0].dim_param == "batch" and all(each.dim_value for each in dims[1:])
        }
        """Of each tensor, for one image."""
        self._nodes = [node for node in classifier.graph.node if node.input and node.input[0] in self.shapes]
        self.head = self._head()

    @property
    def features(self) -> list[str]:
        """Returns the tensors whose channels describe an image, in order. It is empty for a graph of no known form."""
        taken = [node.input[0] for node in self._nodes if node.op_type in ("Conv", *_POOLS)]
        last_of_size = {self.shapes[name][1]: name for name in taken if _is_grid(self.shapes[name])}
        # The first layer takes pixels, of which the model's files must keep nothing.
        into_layers = [node.input[0] for node in self._nodes if node.op_type in _LAYERS][1:]
        last = [self.head.maps] if self.head else [name for name in into_layers[-1:] if len(self.shapes[name]) == 1]
        return [*(name for name in last_of_size.values() if name not in last), *last][-_LEVELS:]

    def _head(self) -> PooledHead | None:
        pool = next((node for node in reversed(self._nodes) if node.op_type in _POOLS), None)
        if not pool or not (pooled_shape := self.shapes.get(pool.output[0])):
            return None
        shape = self.shapes[pool.input[0]]
        if not (_is_grid(shape) or _is_tokens(shape)) or not shape[0] == pooled_shape[0] == math.prod(pooled_shape):
            return None
        trials = np.random.default_rng(0).normal(size=(8, shape[0]))
        inputs = np.concatenate([np.zeros((1, shape[0])), np.eye(shape[0]), trials]).astype(np.float32)
        with suppress(Exception):  # the logits depend on more than the pool, and ONNX's errors share no other base
            logits = self._from_pool(pool.output[0], inputs.reshape(-1, *pooled_shape))
            bias, weights, tried = logits[0], logits[1 : -len(trials)] - logits[0], logits[-len(trials) :]
            if np.abs(trials @ weights + bias - tried).max() <= 1e-3 * np.abs(tried).max():
                return PooledHead(pool.input[0], weights.T, bias)
        return None

    def _from_pool(self, pooled: str, values: NDArray[np.float32]) -> NDArray[np.float32]:
        rest = onnx.utils.Extractor(self.classifier).extract_model([pooled, "images"], ["logits"])
        rest.graph.ClearField("value_info")
        rest.graph.input[1].type.tensor_type.ClearField("shape")
        no_pixels = np.zeros((len(values), 0, 0, 0), np.float32)  # a head may read the batch's size from them
        logits: NDArray[np.float32]
        (logits,) = open_runtime(rest.SerializeToString(), quiet=True).run(None, {pooled: values, "images": no_pixels})
        return logits


def _is_grid(shape: list[int]) -> bool:
    """A grid is of features, and three channels are the image's own."""
    return len(shape) == 3 and shape[0] > 3 and shape[1] == shape[2] > 1


def _is_tokens(shape: list[int]) -> bool:
    """A pretrained transformer's tokens form a map that is one place wide."""
    return len(shape) == 3 and shape[1] >= 4 and shape[2] == 1
