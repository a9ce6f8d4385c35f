"""LiteRT, in float32."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mocnn.documents import cards
from mocnn.exporters.base import Exporter, Loaded, Logits, Network, Pixels


class LiteRT(Exporter):
    """It translates the ONNX graph itself, as Google's converter starts from PyTorch and runs on few platforms."""

    name = extra = "litert"
    files = (cards.LITERT,)
    usage = "It takes one preprocessed image, float32 RGB in 0..1 and shaped 1×S×S×3, and returns logits."
    runtime, converter = "ai_edge_litert", "onnx"

    def write(self, network: Network, folder: Path) -> None:
        file = folder / self.files[0]
        file.write_bytes(self.convert(network))
        with zipfile.ZipFile(file, "a") as archive:  # LiteRT's way to pack files with a model
            for name, content in network.lists.items():
                archive.writestr(zipfile.ZipInfo(name), content)

    def convert(self, network: Network) -> bytes:
        from mocnn.exporters.tflite import translate

        return translate(network.onnx, network.side)

    def load(self, file: Path, threads: int) -> Loaded:
        return _Interpreter(file.read_bytes(), threads)


class _Interpreter:
    """It runs a file of either precision."""

    def __init__(self, content: bytes, threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._runtime = Interpreter(model_content=content, num_threads=threads)
        self._runtime.allocate_tensors()
        (self._input,), (self._output,) = self._runtime.get_input_details(), self._runtime.get_output_details()
        self.side = int(self._input["shape"][1])

    def bind(self, square: Pixels) -> Callable[[], Logits]:
        images = square[None] / 255
        scale, zero = self._input["quantization"]
        images = (np.round(images / scale + zero) if scale else images).astype(self._input["dtype"])

        def run() -> Logits:
            self._runtime.set_tensor(self._input["index"], images)
            self._runtime.invoke()
            logits: Logits = self._runtime.get_tensor(self._output["index"])[0].astype(np.float32)
            scale, zero = self._output["quantization"]
            return (logits - zero) * scale if scale else logits

        return run
