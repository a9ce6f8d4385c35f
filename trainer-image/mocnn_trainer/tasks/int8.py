"""The step of publishing that makes the int8 file."""

import logging

import numpy as np
from scipy.special import softmax

from mocnn.api.errors import MocnnError
from mocnn.api.status import Cause
from mocnn.api.training import Metric
from mocnn.documents import cards
from mocnn.documents.int8 import Int8
from mocnn.exporters.quantisation import quantise
from mocnn.scores import score
from mocnn_trainer.exporters.samples import Samples

log = logging.getLogger(__name__)

_RANGE_IMAGES, _CHOOSING_IMAGES = 64, 256


def add_int8(files: dict[str, bytes], metric: Metric, training: Samples, choosing: Samples, test: Samples) -> Int8:
    """Validation images choose the file. The test split then scores it once, and decides nothing."""
    choosing = choosing.drawn(_CHOOSING_IMAGES)
    examples = np.concatenate(list(training.drawn(_RANGE_IMAGES).batches()))
    try:
        quantised = quantise(files[cards.ONNX], examples, lambda content: softmax(choosing.logits(content), axis=1))
        accuracy = score(test.labels, test.logits(quantised.content).argmax(axis=1), metric)
    except MocnnError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base, and the float model must not be lost
        log.exception("quantising failed")
        return Int8(failure=Cause(reason="Int8Unsupported", message=f"It can't be quantised: {str(error)[:400]}"))
    files[cards.INT8_ONNX] = quantised.content
    return Int8(
        test_accuracy=accuracy,
        onnx_bytes=len(quantised.content),
        layers=quantised.layers,
        int8_layers=quantised.int8_layers,
    )
