"""Translates an ONNX classifier into a LiteRT file: trace it, fuse its nodes, and write an operator for each."""

from mocnn.exporters.tflite.builder import Builder
from mocnn.exporters.tflite.fusion import fuse
from mocnn.exporters.tflite.graph import trace
from mocnn.exporters.tflite.operators import OPERATORS


def translate(onnx_file: bytes, side: int) -> bytes:
    """Translates it for one image, with its channels last.

    It raises ValueError for an operator that it doesn't know.
    """
    graph = trace(onnx_file, side)
    fuse(graph)
    if unknown := sorted({node.op for node in graph.nodes} - OPERATORS.keys()):
        raise ValueError(f"mocnn has no translation for these ONNX operators: {', '.join(unknown)}.")
    builder = Builder(graph.images)
    for node in graph.nodes:
        OPERATORS[node.op](builder, node)
    return builder.finish(graph.logits)
