"""The kinds of work in a network. A latency survey holds each kind's price on one machine."""

import math
from collections import Counter
from collections.abc import Mapping

from mocnn.families.outline import Outline

PEAK = "peakValues"
FLOAT_ONLY = "floatOnlyValues"
"""These are the values of activations and norms that ONNX Runtime can't compute in int8, such as HardSwish."""

_VECTOR = 16
_ALIGNED = 4


def workload(outline: Outline) -> Mapping[str, int]:
    """ONNX Runtime pads channels to whole vectors, and takes a slower path for inputs that aren't aligned."""
    work = Counter(call=1, convolutions=len(outline.convolutions), passes=len(outline.passes))
    work["passValues"] = sum(outline.passes)
    work["channels"] = sum(each.outputs for each in outline.convolutions)
    # A step holds its input and its output, and perhaps an earlier map for a shortcut.
    work[PEAK] = max((sum(outline.maps[at : at + 3]) for at in range(len(outline.maps))), default=0)
    for inputs, outputs, kernel, pixels in outline.convolutions:
        padded, taps = _whole_vectors(outputs), kernel**2
        if inputs == 1:
            kind = "depthwiseUnaligned" if outputs % _ALIGNED else "depthwise"
            work[kind] += padded * taps * pixels
            work["depthwiseRows"] += padded * taps * kernel * round(pixels**0.5)  # edges are done apart
        elif inputs > _VECTOR and inputs % _ALIGNED:
            work["unaligned"] += inputs * outputs * taps * pixels
            work["unalignedInputs"] += inputs * taps * pixels
        else:
            read = inputs if inputs < _VECTOR else _whole_vectors(inputs)
            kind = "narrow" if inputs < _VECTOR else "spatial" if kernel > 1 else "pointwise"
            work[kind] += read * padded * taps * pixels
            work["inputs"] += read * taps * pixels
            if kernel > 1:
                work["spatialRows"] += read * padded * taps * round(pixels**0.5)
        work["outputs"] += padded * pixels
        if padded != outputs:
            work["unevenOutputs"] += padded * pixels
        work["weights"] += inputs * outputs * taps
    return work


def _whole_vectors(channels: int) -> int:
    return math.ceil(channels / _VECTOR) * _VECTOR
