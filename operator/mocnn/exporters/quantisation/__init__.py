"""Turns an ONNX classifier into one that computes in int8, as far as that is quicker and keeps its answers."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mocnn.exporters.quantisation.balance import balanced
from mocnn.exporters.quantisation.graph import Graph, Values, has_branches
from mocnn.exporters.quantisation.integer import in_int8, observe_layers

log = logging.getLogger(__name__)

MOST_LOST = 0.01

_SHARES_IN_INT8 = 1, 3 / 4, 1 / 2, 0
_FLOAT_ONLY = {"HardSwish", "HardSigmoid", "Sigmoid", "Erf", "Gelu", "Tanh", "LayerNormalization"}
"""Between these, ONNX Runtime's int8 convolutions are slower than its float ones."""


class Quantised(NamedTuple):
    content: bytes
    layers: int
    int8_layers: int


def quantise(content: bytes, examples: Values, loss_of: Callable[[bytes], float]) -> Quantised:
    """`examples` set the activations' ranges. `loss_of` says how much of the score a file gives up."""
    for trial in trials(content, examples):
        if not trial.int8_layers:
            break
        lost = loss_of(trial.content)
        log.info("with %d of %d layers in int8, it loses %.2f points", trial.int8_layers, trial.layers, 100 * lost)
        if lost <= MOST_LOST:
            break
    return trial


def trials(content: bytes, examples: Values) -> Iterator[Quantised]:
    """The quickest comes first. Each later one leaves more of the first layers, which suffer most, in float."""
    graph = Graph(balanced(content, examples))
    seen = observe_layers(graph, examples)
    quicker = ("MatMul",) if any(node.op_type in _FLOAT_ONLY for node in graph.nodes) else ("MatMul", "Conv")
    # ONNX Runtime aborts the process on loading a graph that both branches and computes in int8.
    layers = [each for each in graph.layers if each.op_type in quicker] if not has_branches(graph.nodes) else []
    for count in sorted({round(share * len(layers)) for share in _SHARES_IN_INT8}, reverse=True):
        yield Quantised(in_int8(graph, layers[len(layers) - count :], seen), len(graph.layers), count)
