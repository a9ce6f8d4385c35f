"""What a graph's tensors hold on a few images, as far as quantising needs to know."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mocnn.exporters.quantisation.graph import Graph, Values

_UNCLIPPED_SHARE = 0.8
"""Of the images. Clipping the others' few extreme values leaves finer steps for all."""
_MOST_ROWS, _MOST_COMPENSATED = 2048, 1024


class Statistics:
    """They describe one tensor, whose rows are its pixels or tokens and whose columns are its channels."""

    def __init__(self) -> None:
        self._lowest: list[Values] = []
        self._highest: list[Values] = []
        self._rows: list[Values] = []

    def add(self, values: Values, channel_axis: int) -> None:
        by_image = np.moveaxis(values, channel_axis, -1).reshape(len(values), -1, values.shape[channel_axis])
        self._lowest.append(by_image.min(axis=1))
        self._highest.append(by_image.max(axis=1))
        rows = by_image.reshape(-1, by_image.shape[2])
        most = min(_MOST_ROWS, _MOST_ROWS * 64 // rows.shape[1] + 1)
        self._rows.append(rows[np.random.default_rng(len(self._rows)).permutation(len(rows))[:most]])

    @property
    def bounds(self) -> tuple[float, float]:
        """They include 0, which padding needs exactly."""
        low = np.quantile(np.concatenate(self._lowest).min(axis=1), 1 - _UNCLIPPED_SHARE)
        high = np.quantile(np.concatenate(self._highest).max(axis=1), _UNCLIPPED_SHARE)
        return min(0, float(low)), max(1e-9, float(high))

    @property
    def peaks(self) -> Values:
        """Returns each channel's usual extreme. The fourth power lets a channel that seldom fires keep its room."""
        extremes = np.maximum(-np.concatenate(self._lowest), np.concatenate(self._highest)).astype(np.float64)
        peaks: Values = (np.mean(extremes**4, axis=0) ** (1 / 4)).astype(np.float32)
        return peaks

    @property
    def mean(self) -> Values:
        mean: Values = np.concatenate(self._rows).mean(axis=0)
        return mean

    @property
    def covariance(self) -> NDArray[np.float64] | None:
        """It is None if there are too few rows to tell, or so many channels that rounding errors cancel anyway."""
        rows = np.concatenate(self._rows)
        return np.cov(rows.T) if 1 < rows.shape[1] <= min(_MOST_COMPENSATED, len(rows) / 2) else None


def observe(graph: Graph, channel_axes: Mapping[str, int], images: Values) -> dict[str, Statistics]:
    found = {name: Statistics() for name in channel_axes}
    for batch in graph.watch(channel_axes, images):
        for name, values in batch.items():
            found[name].add(values, channel_axes[name])
    return found
