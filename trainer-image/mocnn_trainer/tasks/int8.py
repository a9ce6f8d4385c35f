"""The step of publishing that makes the int8 file."""

import logging

from mocnn.api.errors import MocnnError
from mocnn.api.status import Cause
from mocnn.documents import cards
from mocnn.documents.int8 import Int8
from mocnn.exporters.quantisation import quantise
from mocnn.problems import Classification
from mocnn_trainer.exporters.samples import SplitSamples

log = logging.getLogger(__name__)

_RANGE_IMAGES, _CHOOSING_IMAGES = 64, 256


def add_int8(
    files: dict[str, bytes], problem: Classification, training: SplitSamples, choosing: SplitSamples, test: SplitSamples
) -> Int8:
    """Validation images choose the file. The test split then scores it once, and decides nothing."""
    choosing = choosing.drawn(_CHOOSING_IMAGES)
    examples = training.drawn(_RANGE_IMAGES).images()
    expected = problem.probabilities(choosing.logits(files[cards.ONNX]))

    def loss_of(content: bytes) -> float:
        return problem.expected_loss(expected, problem.probabilities(choosing.logits(content)))

    try:
        quantised = quantise(files[cards.ONNX], examples, loss_of)
        accuracy = problem.score(test.labels, test.logits(quantised.content))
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
