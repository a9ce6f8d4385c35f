"""LiteRT, in integers from the input to the output."""

from dataclasses import replace

import numpy as np

from mocnn.exporters.base import Network
from mocnn.exporters.litert import LiteRT


class LiteRTInt8(LiteRT):
    """It quantises the float file with LiteRT's own quantiser, which takes its ranges from the network's images."""

    name = "litert-int8"
    files = ("model-int8.tflite",)
    usage = "It takes one preprocessed image, int8 RGB (each pixel less 128) shaped 1×S×S×3, and returns int8 logits."
    quantises = True

    def convert(self, network: Network) -> bytes:
        from ai_edge_litert._pywrap_tensorflow_lite_calibration_wrapper import CalibrationWrapper

        from mocnn.exporters.quantisation.balance import balanced

        images = (network.squares / 255).astype(np.float32)
        evened = replace(network, onnx=balanced(network.onnx, images.transpose(0, 3, 1, 2)))
        # A wrong translation shows only in float. In int8 it would pass for the cost of rounding.
        (checked,) = LiteRT().export(evened)[0].values()
        images[0, 0, 0, :2] = 0, 1  # so that the input's range is exactly that of a pixel
        quantiser = CalibrationWrapper(checked, [], [])
        quantiser.Prepare()
        for image in images:
            quantiser.FeedTensor([image[None]])
        int8, int32 = np.dtype(np.int8).num, np.dtype(np.int32).num
        # Input, output, whether float may remain, activations, biases, and two ways to forgo per-channel scales.
        content: bytes = quantiser.QuantizeModel(int8, int8, False, int8, int32, False, False)
        return content
