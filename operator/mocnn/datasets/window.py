"""Chooses the values that become black and white, for images of more than 8 bits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mocnn.documents.preprocessing import Window

_LEAST_SHARE_USED = 0.25
_OUTLIERS = 0.1  # percent at each end: dead and hot pixels
_VALUES_SAMPLED = 65_536


class PixelSpan(NamedTuple):
    """The values in one image."""

    least: float
    low: float
    high: float
    """Without outliers, as is `low`."""
    most: float
    white: float

    @property
    def is_in_range(self) -> bool:
        return self.least >= 0 and self.most <= self.white

    @property
    def own_window(self) -> Window | None:
        """What the image would get if it stood alone."""
        return choose_window([self], needed=not self.is_in_range)


def span_of(values: NDArray[np.float32], white: float) -> PixelSpan:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return PixelSpan(0, 0, 0, 0, white)
    sample = finite[:: max(1, finite.size // _VALUES_SAMPLED)]
    low, high = np.percentile(sample, [_OUTLIERS, 100 - _OUTLIERS], method="nearest").tolist()
    return PixelSpan(float(finite.min()), low, high, float(finite.max()), white)


def choose_window(training: Sequence[PixelSpan], *, needed: bool) -> Window | None:
    """None if the images' own range will do. It is `needed` when some values lie outside that range."""
    least, most = min(span.least for span in training), max(span.most for span in training)
    low = float(np.percentile([span.low for span in training], 1, method="lower"))
    high = float(np.percentile([span.high for span in training], 99, method="higher"))
    if low == high:  # all that there is to see is a few pixels
        low, high = least, most
    if not needed and high - low >= _LEAST_SHARE_USED * max(span.white for span in training):
        return None
    if high - low >= _LEAST_SHARE_USED * (most - least):  # clipping would gain little
        low, high = least, most
    return low, high if high > low else low + max(1, abs(low))
