"""Finds the kinds of augmentation that keep a dataset's labels, by showing a probe changed images of unseen scenes."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor

from mocnn.problems import Classification
from mocnn_trainer.training.label_keeping import keeps_labels
from mocnn_trainer.transfer.probes import RidgeProbe

log = logging.getLogger(__name__)

Change = Callable[[Tensor], Tensor]
"""Of N×3×S×S images in 0..1."""

_ZOOMED_SIDE = 0.75
_WARM_AND_DIM = 0.9, 0.8, 0.7


def _zoom(images: Tensor) -> Tensor:
    side = images.shape[-1]
    kept = round(_ZOOMED_SIDE * side)
    return torch.nn.functional.interpolate(images[..., -kept:, :kept], (side, side), mode="bilinear")


_CHANGES: dict[str, tuple[Change, float]] = {
    "flip": (lambda images: images.flip(3), 0.1),
    "zoom": (_zoom, 0.25),
    "colour": (lambda images: images * images.new_tensor(_WARM_AND_DIM).view(3, 1, 1), 0.2),
    "turn": (lambda images: images.rot90(dims=(2, 3)), 0.05),
}
"""Each with the share of the right answers that it may cost. Turns only pay where photos have no up and down."""


def choose_augmentation(
    problem: Classification, probe: RidgeProbe, labels: Tensor, features_after: Callable[[Change], Tensor]
) -> str:
    chosen, truth = "crop", labels.cpu().numpy()
    plain = problem.hits(truth, probe.outputs)
    for kind, (change, allowed_loss) in _CHANGES.items():
        if kind == "zoom" and problem.is_local:  # the trial's crop is too mild to show what training's would lose
            continue
        changed = problem.hits(truth, probe.outputs_for(features_after(change)))
        log.info("%s: %.3f, against %.3f unchanged", kind, changed.found.mean(), plain.found.mean())
        if keeps_labels(plain, changed, allowed_loss):
            chosen += kind.title()
    return chosen
