"""A short, complete schedule: Muon and AdamW, a linear warm-up and decay, label smoothing and alternating flips."""

from collections.abc import Iterator

import numpy as np
import torch

from mocnn.api.training import FAST_RATE, Metric
from mocnn_trainer.losses import criterion_for
from mocnn_trainer.training.data import Batch, Images
from mocnn_trainer.training.device import fastest_precision
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.muon import Muon, split_parameters
from mocnn_trainer.training.run import Fitted, Run

_MUON_RATE = 0.05
_MUON_MOMENTUM = 0.7
_LABEL_SMOOTHING = 0.1
_WARM_UP = 0.1
_STRENGTH_EPOCHS = (5, 40)
"""The lengths at which no image, and every image, is shifted and erased. A short training has no time to overfit."""


def schedule(share_done: float) -> float:
    return float(np.interp(share_done, [0, _WARM_UP, 1], [0.2, 1, 0]))


def make_loop(model: torch.nn.Module, images: Images, classes: int, metric: Metric, rate: float = FAST_RATE) -> Loop:
    hidden, others = split_parameters(model, classes)
    optimizers: list[torch.optim.Optimizer] = []
    if hidden:
        optimizers.append(Muon(hidden, _MUON_RATE * rate / FAST_RATE, _MUON_MOMENTUM))
    if others:
        optimizers.append(torch.optim.AdamW(others, rate, fused=True))
    criterion = criterion_for(metric, images.labels, classes, _LABEL_SMOOTHING)
    return Loop(model, optimizers, criterion, fastest_precision(model, images.side))


def fit(run: Run) -> Fitted:
    recipe, images, strength = run.plan.recipe, run.images, float(np.interp(run.plan.epochs, _STRENGTH_EPOCHS, [0, 1]))
    batch_size, rate, augmentation = recipe.settings

    def batches(epoch: int, step: int) -> Iterator[Batch]:
        return images.shuffled(
            batch_size, augmentation, seed=run.seed, epoch=epoch, start=step, strength=strength, alternate_flips=True
        )

    loop = make_loop(run.model, images, len(run.dataset.classes), run.plan.shape.metric, rate)
    return run.fit(loop, batches, images.steps(batch_size), schedule)
