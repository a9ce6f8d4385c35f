"""Looks for wrong labels among the images that a model trained on.

A network learns a wrong label by heart, so asking it plainly finds few. But it holds such a label less firmly than
a right one, and lets go of it when the image is turned and moved a little. So the least sure images are shortlisted,
and judged by the mean answer over several such views.
"""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from mocnn.documents.pictures import MAX_PICTURES
from mocnn_trainer.exporters.pictures import Disagreement
from mocnn_trainer.exporters.reader import Reading
from mocnn_trainer.exporters.samples import Samples

_SHORTLIST = 100
_SCAN_TIME_SHARE = 0.75
_TURN = 0.2
"""In radians."""
_SHIFT = 0.08
"""As a share of half the side."""
_SUSPICIOUS = 0.25

Classify = Callable[[Tensor], Tensor]


def suspects(
    model: nn.Module, temperature: float, splits: list[Samples], readings: list[Reading], seconds: float
) -> Iterator[Disagreement]:
    """Beside the images that have been read, it looks at as many as it can in that time."""
    began = time.monotonic()
    model.to(memory_format=torch.channels_last).eval()

    @torch.no_grad()
    def classify(images: Tensor) -> Tensor:
        logits: Tensor = model(images.contiguous(memory_format=torch.channels_last))
        return (logits / temperature).softmax(dim=1)

    read, deadline = {each.samples.split: each for each in readings}, began + _SCAN_TIME_SHARE * seconds
    scanned = (each for split in splits for each in _sureness(classify, split, read.get(split.split), deadline))
    for count, (_, row, split) in enumerate(heapq.nsmallest(_SHORTLIST, scanned, key=lambda each: each[0])):
        if count >= MAX_PICTURES and time.monotonic() > began + seconds:
            break
        (image,) = split.only(np.array([row])).batches()
        probabilities = classify(_views(torch.from_numpy(image))).mean(dim=0)
        probabilities[split.split_labels[row]] = 0
        if probabilities.max() > _SUSPICIOUS:
            yield Disagreement(float(probabilities.max()), int(probabilities.argmax()), row, split)


def _sureness(
    classify: Classify, split: Samples, read: Reading | None, deadline: float
) -> Iterator[tuple[float, int, Samples]]:
    """The probability of each image's own label: of those that have been read, and then of others at random."""
    if read:
        for probabilities, row in zip(softmax(read.logits, axis=1), read.samples.rows.tolist(), strict=True):
            yield float(probabilities[split.split_labels[row]]), row, split
        split = split.only(np.setdiff1d(split.rows, read.samples.rows))
    shuffled = split.drawn()
    rows = iter(shuffled.rows.tolist())
    for batch in shuffled.batches():
        if time.monotonic() > deadline:
            break
        for probabilities, row in zip(classify(torch.from_numpy(batch)).numpy(), rows, strict=False):
            yield float(probabilities[split.split_labels[row]]), row, split


def _views(image: Tensor) -> Tensor:
    """Turned either way, and moved along either diagonal."""
    transforms = [
        [[math.cos(turn), -math.sin(turn), shift], [math.sin(turn), math.cos(turn), math.copysign(1, turn) * shift]]
        for turn, shift in product((-_TURN, _TURN), (-_SHIFT, _SHIFT))
    ]
    copies = image.expand(len(transforms), -1, -1, -1)
    grid = functional.affine_grid(torch.tensor(transforms), list(copies.shape), align_corners=False)
    return functional.grid_sample(copies, grid, padding_mode="border", align_corners=False)
