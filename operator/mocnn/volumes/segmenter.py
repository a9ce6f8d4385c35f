"""Runs a fetched U-Net over a whole scan, in ONNX Runtime."""

import itertools
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.documents.federated_card import FederatedCard
from mocnn.documents.preprocessing import VolumePreprocessing
from mocnn.scores.runtime import open_runtime
from mocnn.store import keys
from mocnn.volumes.nifti import Scan
from mocnn.volumes.resampling import Shape, margins, network_input, resize, shape_at

# The sliding window of the sites, which is MONAI's.
_OVERLAP = 0.25
_DEVIATION = 0.125
_LEAST_WEIGHT = 0.001


class Segmenter:
    """It turns a scan into a mask on the same grid, which holds the label values that the model was trained on."""

    def __init__(self, folder: Path) -> None:
        try:
            card = FederatedCard.from_bytes((folder / keys.CARD).read_bytes())
            content = (folder / cards.ONNX).read_bytes()
            self._runtime = open_runtime(content)
        except Exception:  # ONNX Runtime's errors share no other base
            raise InputError("InvalidModel", f"{folder} is not a whole model from `mocnn fetch`.") from None
        assert isinstance(card.preprocessing, VolumePreprocessing)
        self._spacing, self._patch = card.preprocessing.spacing, card.preprocessing.patch_size
        self.with_units = card.preprocessing.unit is not None
        self.channels: int = self._runtime.get_inputs()[0].shape[1]
        self.labels = np.array(card.classes).astype(np.uint8)

    def segment(self, scan: Scan) -> NDArray[np.uint8]:
        if len(scan.voxels) != self.channels:
            raise InputError("InvalidImage", f"It has {len(scan.voxels)} channels; the model takes {self.channels}.")
        own_shape = scan.voxels.shape[1:]
        logits = self._logits(network_input(scan.voxels, shape_at(self._spacing, own_shape, scan.spacing)))
        # One class at a time, as the scan's own grid may be much finer than the model's.
        mask, highest = np.zeros(own_shape, np.uint8), np.full(own_shape, -np.inf, np.float32)
        for label, coarse in zip(self.labels, logits, strict=True):
            fine = resize(coarse, own_shape)
            mask[fine > highest] = label
            np.maximum(highest, fine, out=highest)
        return mask

    def _logits(self, voxels: NDArray[np.float32]) -> NDArray[np.float32]:
        """Overlapping patches are blended, each counting most at its centre."""
        shape, padding = voxels.shape[1:], margins(voxels.shape[1:], self._patch)
        padded, bell = np.pad(voxels, [(0, 0), *padding]), _bell(self._patch)
        total = np.zeros((len(self.labels), *padded.shape[1:]), np.float32)
        weight = np.zeros(padded.shape[1:], np.float32)
        for window in itertools.product(*map(_windows, padded.shape[1:], self._patch)):
            total[:, *window] += bell * self._runtime.run(None, {"images": padded[None, :, *window]})[0][0]
            weight[window] += bell
        total /= weight
        return total[:, *(slice(before, before + side) for (before, _), side in zip(padding, shape, strict=True))]


def _windows(side: int, patch: int) -> list[slice]:
    stride = int(patch * (1 - _OVERLAP))
    return [slice(start, start + patch) for start in (*range(0, side - patch, stride), side - patch)]


def _bell(patch: Shape | list[int]) -> NDArray[np.float32]:
    offsets = np.ix_(*((np.arange(side) - (side - 1) / 2) / (_DEVIATION * side) for side in patch))
    bell = math.prod(np.exp(-(each**2) / 2) for each in offsets)
    return np.asarray(np.maximum(bell, _LEAST_WEIGHT), np.float32)
