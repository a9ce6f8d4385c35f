"""The step of publishing that makes the int8 file, and publishes it only if it is good enough."""

import logging

import numpy as np
from scipy.special import softmax

from mocnn.api.errors import MocnnError
from mocnn.api.status import Cause
from mocnn.api.training import Metric
from mocnn.documents import cards
from mocnn.documents.int8 import Int8
from mocnn.scores import score
from mocnn_trainer.exporters.int8 import MIN_SHRINKAGE, quantize
from mocnn_trainer.exporters.samples import Samples

log = logging.getLogger(__name__)

MAX_POINTS_LOST = 1

_RANGE_IMAGES = 64
_CHOOSING_IMAGES = 256


def add_int8(
    files: dict[str, bytes], float_accuracy: float, metric: Metric, training: Samples, choosing: Samples, test: Samples
) -> Int8:
    """Validation images choose the file. The test split then scores it once, and it passes or fails."""
    original, choosing = files[cards.ONNX], choosing.drawn(_CHOOSING_IMAGES)
    examples = np.concatenate(list(training.drawn(_RANGE_IMAGES).batches()))
    try:
        quantized = quantize(original, examples, lambda content: softmax(choosing.logits(content), axis=1))
        accuracy = score(test.labels, test.logits(quantized.content).argmax(axis=1), metric)
    except MocnnError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base, and the float model must not be lost
        log.exception("quantising failed")
        return Int8(failure=Cause(reason="Int8Unsupported", message=f"It can't be quantised: {str(error)[:400]}"))

    failure = _failure(float_accuracy, accuracy, len(original), len(quantized.content))
    if not failure:
        files[cards.INT8_ONNX] = quantized.content
    return Int8(
        failure=failure,
        test_accuracy=accuracy,
        onnx_bytes=len(quantized.content),
        layers=quantized.layers,
        int8_layers=quantized.int8_layers,
    )


def _failure(float_accuracy: float, accuracy: float, float_bytes: int, int8_bytes: int) -> Cause | None:
    points_lost, shrinkage = round(100 * (float_accuracy - accuracy), 6), float_bytes / int8_bytes
    if points_lost > MAX_POINTS_LOST:
        return Cause(
            reason="Int8Inaccurate",
            message=f"In int8 it scores {accuracy:.2%} on the test split, {points_lost:.2f} points below the float "
            f"model, and {MAX_POINTS_LOST} is allowed. Only the float model is published.",
        )
    if shrinkage < MIN_SHRINKAGE:
        return Cause(
            reason="Int8TooLarge",
            message=f"In int8 it takes {int8_bytes:,} bytes against {float_bytes:,}, which is {shrinkage:.2f} times "
            f"smaller, and {MIN_SHRINKAGE} is required. Only the float model is published.",
        )
    return None
