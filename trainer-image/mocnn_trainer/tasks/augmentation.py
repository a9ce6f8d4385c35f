"""Chooses a dataset's augmentation, by training a tiny network on a sample until it overfits.

A short training on all the images would show nothing, as augmentation only helps a network that has time to overfit.
"""

import itertools
import logging
import math
import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mocnn.api.training import FAST_BATCH_SIZE, Augmentation
from mocnn.datasets.strata import strata_of
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.results import AugmentationChoice
from mocnn.problems import problem_of
from mocnn.problems.base import Hits
from mocnn.tasks.augmentation import TryAugmentations
from mocnn_trainer.context import Context
from mocnn_trainer.families.parts import normalised
from mocnn_trainer.recipes.fast import make_loop, schedule
from mocnn_trainer.training.data import Images, load_dataset, load_labels
from mocnn_trainer.training.device import open_device
from mocnn_trainer.training.label_keeping import keeps_labels, standard_errors_gained
from mocnn_trainer.training.loop import Loop

log = logging.getLogger(__name__)

_LADDER: dict[Augmentation, int] = {"crop": 1, "cropErase": 2}
"""The standard errors that each must gain over the one before. Erasing must gain more, as small networks lose by it."""
_WITH_FLIPS: dict[Augmentation, Augmentation] = {"none": "flip", "crop": "cropFlip", "cropErase": "cropFlipErase"}
_IMAGES, _MIN_PER_CLASS, _MAX_SIDE = 1000, 20, 32
_EPOCHS, _MIN_STEPS = 15, 120
_WIDTHS, _MIN_FEATURE_SIDE = (16, 32, 48), 4
_MIRROR_LOSS = 1 / 5
"""A share of the correct answers. If mirroring the validation images loses more, left and right matter."""


def try_augmentations(task: TryAugmentations, context: Context) -> AugmentationChoice:
    open_device("cpu")
    training, validation = _sample(task, "train", context), _sample(task, "validation", context)
    dataset = load_dataset(task.dataset_digest, context)
    problem = problem_of(dataset.metrics[-1])
    seconds = task.seconds / (1 + len(_LADDER)) if task.seconds else math.inf
    accuracies: dict[str, float] = {}

    def validate(name: str, loop: Loop, *, mirrored: bool = False) -> Hits:
        batches = (inputs.flip(3) if mirrored else inputs for inputs, _ in validation.in_order(FAST_BATCH_SIZE))
        hits = problem.hits(validation.labels.numpy(), torch.cat([loop.infer(inputs) for inputs in batches]).numpy())
        accuracies[name] = round(float(hits.found.mean()), 4)
        log.info("%s: validation accuracy %.4f", name, accuracies[name])
        return hits

    chosen: Augmentation = "none"
    loop = _train(training, dataset, chosen, seconds, context)
    hits = validate(chosen, loop)
    for stronger, needed in _LADDER.items():
        if standard_errors_gained(hits.found, np.ones_like(hits.found)) <= needed:  # not even a perfect score would do
            break
        rival = _train(training, dataset, stronger, seconds, context)
        rival_hits = validate(stronger, rival)
        if standard_errors_gained(hits.found, rival_hits.found) <= needed:
            break
        chosen, loop, hits = stronger, rival, rival_hits

    if keeps_labels(hits, validate("mirrored", loop, mirrored=True), _MIRROR_LOSS):
        chosen = _WITH_FLIPS[chosen]
    log.info("chose %s", chosen)
    return AugmentationChoice(augmentation=chosen, accuracies=accuracies)


def _sample(task: TryAugmentations, split: Split, context: Context) -> Images:
    """Returns as many of each class as of any other, where it has them, shrunk to at most 32 pixels."""
    cpu, rng = torch.device("cpu"), np.random.default_rng(0)
    labels = load_labels(task.dataset_digest, split, context)
    strata = strata_of(labels)
    classes = np.unique(strata)
    per_class = max(_MIN_PER_CLASS, _IMAGES // len(classes))
    rows = np.concatenate([rng.permutation(np.flatnonzero(strata == label))[:per_class] for label in classes])
    images, parts = Images.load(task.dataset_digest, [split], context, cpu, rows), []
    for batch in torch.arange(len(rows)).split(FAST_BATCH_SIZE):
        context.heartbeat()
        pixels = images.pixels(batch).permute(0, 3, 1, 2)
        shrunk = functional.interpolate(pixels, min(images.side, _MAX_SIDE), mode="bilinear", antialias=True)
        parts.append(shrunk.permute(0, 2, 3, 1))
    return Images([torch.cat(parts).numpy()], labels[rows], cpu)


def _train(images: Images, dataset: Dataset, augmentation: Augmentation, seconds: float, context: Context) -> Loop:
    """It is too short to be worth a checkpoint."""
    classes = len(dataset.classes)
    loop = make_loop(_network(images.side, classes), images, classes, dataset.metrics[-1])
    steps, began = max(_MIN_STEPS, _EPOCHS * images.steps(FAST_BATCH_SIZE)), time.monotonic()
    epochs = (images.shuffled(FAST_BATCH_SIZE, augmentation, seed=0, epoch=epoch) for epoch in itertools.count())
    for step, (inputs, labels) in enumerate(itertools.chain.from_iterable(epochs)):
        context.heartbeat()
        share_done = max(step / steps, (time.monotonic() - began) / seconds)
        if share_done >= 1:
            break
        loop.step(inputs, labels, schedule(share_done))
    loop.model.eval()
    return loop


def _network(side: int, classes: int) -> nn.Module:
    """Its head sees where each feature is, so it notices classes that differ only by position."""
    torch.manual_seed(0)
    network, channels = nn.Sequential(nn.BatchNorm2d(3, affine=False)), 3
    for width in _WIDTHS:
        stride = 2 if side > _MIN_FEATURE_SIDE else 1
        network.extend([*normalised(channels, width, 3, stride), nn.ReLU(inplace=True)])
        channels, side = width, math.ceil(side / stride)
    network.extend([nn.Flatten(), nn.Linear(channels * side**2, classes)])
    return network.to(memory_format=torch.channels_last)
