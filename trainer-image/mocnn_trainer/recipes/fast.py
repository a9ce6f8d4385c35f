"""A short, complete schedule: Muon and AdamW, a linear warm-up and decay, label smoothing and alternating flips."""

import logging
from collections.abc import Iterator

import numpy as np
import torch

from mocnn.api.training import Augmentation, Metric, default_epochs
from mocnn.documents.dataset import SPLITS, Dataset
from mocnn.scores import score
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.recipes import Fitted, cross_entropy, final_images
from mocnn_trainer.training.data import Batch, Images
from mocnn_trainer.training.device import fastest_precision
from mocnn_trainer.training.epochs import Epochs
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.muon import Muon, split_parameters

log = logging.getLogger(__name__)

BATCH_SIZE = 64
_ADAM_RATE = 0.04
_MUON_RATE = 0.05
_MUON_MOMENTUM = 0.7
_LABEL_SMOOTHING = 0.1
_WARM_UP = 0.1
_STRENGTH_EPOCHS = (5, 40)
"""The lengths at which no image, and every image, is shifted and erased. A short training has no time to overfit."""


def schedule(share_done: float) -> float:
    return float(np.interp(share_done, [0, _WARM_UP, 1], [0.2, 1, 0]))


def make_loop(model: torch.nn.Module, labels: torch.Tensor, metric: Metric, rate: float | None = None) -> Loop:
    rate = rate or _ADAM_RATE
    hidden, others = split_parameters(model, classes=int(labels.max()) + 1)
    optimizers: list[torch.optim.Optimizer] = []
    if hidden:
        optimizers.append(Muon(hidden, _MUON_RATE * rate / _ADAM_RATE, _MUON_MOMENTUM))
    if others:
        optimizers.append(torch.optim.AdamW(others, rate, fused=True))
    return Loop(model, optimizers, cross_entropy(labels, metric, _LABEL_SMOOTHING), fastest_precision(model))


def start(task: TrainCandidate | TrainModel, model: Classifier, images: Images, total: int, context: Context) -> Epochs:
    batch_size, strength = task.recipe.batch_size or BATCH_SIZE, float(np.interp(total, _STRENGTH_EPOCHS, [0, 1]))
    augmentation: Augmentation = task.recipe.augmentation or "none"

    def batches(epoch: int, step: int) -> Iterator[Batch]:
        return images.shuffled(
            batch_size, augmentation, seed=task.seed, epoch=epoch, start=step, strength=strength, alternate_flips=True
        )

    loop = make_loop(model, images.labels, task.metric, task.recipe.learning_rate)
    return Epochs(loop, batches, images.steps(batch_size), context)


def fit_candidate(task: TrainCandidate, dataset: Dataset, context: Context) -> Fitted:
    device = torch.device(context.device)
    training, validation = (Images.load(dataset.digest, [split], context, device) for split in SPLITS[:2])
    model = Classifier.for_task(task, dataset, context)
    total = task.epochs or default_epochs(len(training), task.recipe.max_epochs)
    epochs = start(task, model, training, total, context)
    losses, curve = epochs.progress.losses, epochs.progress.accuracies

    def validate() -> float:
        answers = epochs.predict(validation.in_order(task.recipe.batch_size or BATCH_SIZE)).argmax(dim=1)
        return round(score(validation.labels.cpu().numpy(), answers.numpy(), task.metric), 6)

    curve_is_cheap = len(validation) <= len(training) / 2
    if curve_is_cheap and len(curve) < epochs.done:  # it was interrupted while validating
        curve.append(validate())
    for epoch in epochs.run(total, schedule, task.seconds):
        if curve_is_cheap:
            curve.append(validate())
        scored = f", validation accuracy {curve[-1]:.4f}" if curve else ""
        log.info("epoch %d of %d: loss %.4f%s", epoch, total, losses[-1], scored)
    curve = curve or [validate()]
    return Fitted(model, epochs.seconds, losses, curve, accuracy=curve[-1])


def fit_model(task: TrainModel, dataset: Dataset, context: Context) -> Fitted:
    images, held_out = final_images(task, dataset, context)
    model = Classifier.for_task(task, dataset, context)
    total = task.epochs or task.recipe.epochs or default_epochs(sum(dataset.counts["train"]), final=True)
    epochs = start(task, model, images, total, context)
    for epoch in epochs.run(total, schedule, task.seconds):
        log.info("epoch %d of %d: loss %.4f", epoch, total, epochs.progress.losses[-1])
    epochs.save()  # whatever goes wrong from here on, the training is not repeated
    return Fitted(model, epochs.seconds, epochs.progress.losses, held_out=held_out)
