"""The paper's recipe: Adam with early stopping for candidates, and SGD with two drops in rate for final models."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import torch

from mocnn.api.training import Training
from mocnn.documents.dataset import SPLITS, Dataset
from mocnn.scores import score
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.recipes import Fitted, cross_entropy
from mocnn_trainer.training.data import Batch, Images
from mocnn_trainer.training.device import half_precision
from mocnn_trainer.training.epochs import Epochs
from mocnn_trainer.training.loop import Loop

log = logging.getLogger(__name__)

ADAM = partial(torch.optim.Adam, fused=True)
# Not fused: if float16 overflows on the first step, fused SGD goes on with momentum that was never set.
_SGD = partial(torch.optim.SGD, momentum=0.9, nesterov=True, weight_decay=1e-4)
GRACE_STEPS = 500
"""On a small dataset ten epochs are only a few steps, so patience starts counting after this many."""


def fit_candidate(task: TrainCandidate, dataset: Dataset, context: Context) -> Fitted:
    device = torch.device(context.device)
    training, validation = (Images.load(dataset.digest, [split], context, device) for split in SPLITS[:2])
    truth = validation.labels.cpu().numpy()
    model = Classifier.for_task(task, dataset, context)
    epochs = start(task, model, training, ADAM, context)
    losses, accuracies = epochs.progress.losses, epochs.progress.accuracies
    recipe = task.recipe.model_copy(update={"max_epochs": task.epochs}) if task.epochs else task.recipe
    assert recipe.batch_size
    while not should_stop(accuracies, recipe, epochs.steps):
        if epochs.done == len(accuracies):  # otherwise it was interrupted while validating
            if epochs.is_out_of_time(task.seconds):
                break
            epochs.train(seconds=task.seconds)
        answers = epochs.predict(validation.in_order(recipe.batch_size)).argmax(dim=1).numpy()
        accuracies.append(round(score(truth, answers, task.metric), 6))
        log.info("epoch %d: loss %.4f, validation accuracy %.4f", epochs.done, losses[-1], accuracies[-1])
    return Fitted(model, epochs.seconds, losses, accuracies, max(accuracies))


def fit_model(task: TrainModel, dataset: Dataset, context: Context) -> Fitted:
    images = Images.load(dataset.digest, ["train", "validation"], context, torch.device(context.device))
    model = Classifier.for_task(task, dataset, context)
    epochs, total = start(task, model, images, _SGD, context), task.epochs or task.recipe.epochs
    assert total
    for epoch in epochs.run(total, rate_factor, task.seconds):
        log.info("epoch %d of %d: loss %.4f", epoch, total, epochs.progress.losses[-1])
    epochs.save()  # whatever goes wrong from here on, the training is not repeated
    return Fitted(model, epochs.seconds, epochs.progress.losses)


def start(
    task: TrainCandidate | TrainModel,
    model: Classifier,
    images: Images,
    optimizer: Callable[..., torch.optim.Optimizer],
    context: Context,
) -> Epochs:
    batch_size, augmentation = task.recipe.batch_size, task.recipe.augmentation
    assert batch_size
    assert augmentation

    def batches(epoch: int, step: int) -> Iterator[Batch]:
        return images.shuffled(batch_size, augmentation, seed=task.seed, epoch=epoch, start=step)

    optimizers = [optimizer(model.parameters(), lr=task.recipe.learning_rate)]
    loop = Loop(model, optimizers, cross_entropy(images.labels, task.metric), half_precision(images.labels.device))
    return Epochs(loop, batches, images.steps(batch_size), context)


def rate_factor(share_done: float) -> float:
    drops = [point for point in (1 / 2, 3 / 4) if share_done >= point]
    return 0.1 ** len(drops)


def should_stop(accuracies: list[float], recipe: Training, steps_per_epoch: int) -> bool:
    assert recipe.patience
    if not accuracies:
        return False
    last_gain = accuracies.index(max(accuracies)) + 1
    waited = len(accuracies) - max(last_gain, GRACE_STEPS // steps_per_epoch)
    return len(accuracies) >= recipe.max_epochs or waited >= recipe.patience
