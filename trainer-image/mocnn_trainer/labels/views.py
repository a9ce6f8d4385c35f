"""Judges labels by a network that has trained on them.

A network learns a wrong label by heart, so asking it plainly finds few. But it holds such a label less firmly than
a right one, and lets go of it when the image is turned and moved a little. So the least sure images are shortlisted,
and judged by the mean answer over several such views.
"""

import math
import time
from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocnn.documents.pictures import MAX_PICTURES
from mocnn.problems import Classification, Outputs
from mocnn_trainer.exporters.samples import SplitSamples
from mocnn_trainer.labels.verdict import Verdict, verdicts

_SHORTLISTED_SHARE, _SHORTEST_LIST = 0.1, 100
_SCAN_TIME_SHARE, _SCANNED_AT_ONCE = 0.7, 32
_TURN = 0.2
"""In radians."""
_SHIFT = 0.08
"""As a share of half the side."""


def judge_by_views(
    problem: Classification, model: nn.Module, splits: list[SplitSamples], deadline: float
) -> Iterator[Verdict]:
    """It judges as many images as there is time for."""
    model.eval()

    @torch.no_grad()
    def classify(images: Tensor) -> Outputs:
        splits[0].context.heartbeat()
        logits: Tensor = model(images.contiguous(memory_format=torch.channels_last))
        return problem.probabilities(logits.cpu().numpy())

    scanned, scan_ends = [], deadline - (1 - _SCAN_TIME_SHARE) * (deadline - time.monotonic())
    for samples in reversed(splits):
        for start in range(0, len(samples.rows), _SCANNED_AT_ONCE):
            some = samples.only(samples.rows[start : start + _SCANNED_AT_ONCE])
            scanned += verdicts(problem, some, classify(torch.from_numpy(some.images())))
            if time.monotonic() > scan_ends:
                break

    by_split, shortlisted = (
        {each.split: each for each in splits},
        max(_SHORTEST_LIST, _SHORTLISTED_SHARE * len(scanned)),
    )
    for rank, verdict in enumerate(sorted(scanned, key=lambda each: each.belief)):
        if rank < MAX_PICTURES or (rank < shortlisted and time.monotonic() < deadline):
            one = by_split[verdict.split].only(np.array([verdict.row]))
            image = torch.from_numpy(one.images())
            probabilities = classify(_views(image)).mean(axis=0, keepdims=True)
            if problem.is_local:  # a view can blur a small thing away, which would cast doubt on its right label
                probabilities = (probabilities + classify(image)) / 2
            yield from verdicts(problem, one, probabilities)
        else:
            yield verdict


def _views(image: Tensor) -> Tensor:
    """The views are turned either way, and moved along either diagonal."""
    transforms = [
        [[math.cos(turn), -math.sin(turn), shift], [math.sin(turn), math.cos(turn), math.copysign(1, turn) * shift]]
        for turn, shift in product((-_TURN, _TURN), (-_SHIFT, _SHIFT))
    ]
    copies = image.expand(len(transforms), -1, -1, -1)
    grid = functional.affine_grid(torch.tensor(transforms), list(copies.shape), align_corners=False)
    return functional.grid_sample(copies, grid, padding_mode="border", align_corners=False)
