"""Brings a scan to the spacing and the intensities that a network takes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mocnn.api.errors import InputError
from mocnn.volumes.nifti import MAX_VOXELS

Shape = tuple[int, ...]


def shape_at(wanted: Sequence[float], shape: Shape, spacing: Sequence[float]) -> Shape:
    """Returns the grid with the wanted spacing that covers the same space."""
    sides = [side * step / new_step for side, step, new_step in zip(shape, spacing, wanted, strict=True)]
    if math.prod(sides) > MAX_VOXELS or max(sides) < 2:
        problem = (
            f"A volume with the spacing {np.round(spacing, 6).tolist()} would have {math.prod(sides):.3g} voxels at "
            f"the model's {list(wanted)}. Check its header's units."
        )
        raise InputError("InvalidDataset", problem, nameless=problem)
    return tuple(max(1, round(side)) for side in sides)


def resize(values: NDArray[np.float32], shape: Shape) -> NDArray[np.float32]:
    """Resizes one channel, trilinearly."""
    if values.shape == shape:
        return values
    resized: NDArray[np.float32] = ndimage.zoom(
        values, np.divide(shape, values.shape), order=1, mode="nearest", grid_mode=True
    )
    return resized


def resize_labels(labels: NDArray[np.uint8], shape: Shape) -> NDArray[np.uint8]:
    nearest = (((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(labels.shape, shape, strict=True))
    return labels[np.ix_(*nearest)]


def network_input(voxels: NDArray[np.float32], shape: Shape) -> NDArray[np.float32]:
    """Returns each channel resized, and standardised over the whole volume."""
    channels = (resize(channel, shape) for channel in voxels)
    return np.stack([(channel - channel.mean()) / (channel.std() or 1) for channel in channels])


def margins(shape: Shape, patch: Sequence[int]) -> list[tuple[int, int]]:
    """Returns the padding before and after each axis that centres a small volume in a patch."""
    gaps = (max(0, wanted - side) for side, wanted in zip(shape, patch, strict=True))
    return [(gap // 2, gap - gap // 2) for gap in gaps]
