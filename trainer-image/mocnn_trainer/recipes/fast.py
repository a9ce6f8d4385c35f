"""A short, complete schedule: AdamW with a linear warm-up and decay."""

import logging
from collections.abc import Iterator

import numpy as np
import torch

from mocnn.api.training import default_epochs
from mocnn.documents.dataset import SPLITS, Dataset
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.recipes import Fitted, cross_entropy, final_images
from mocnn_trainer.training.data import Batch, Images
from mocnn_trainer.training.device import half_precision
from mocnn_trainer.training.epochs import Epochs
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.scores import score

log = logging.getLogger(__name__)


def fit_candidate(task: TrainCandidate, dataset: Dataset, context: Context) -> Fitted:
    device = torch.device(context.device)
    training, validation = (Images.load(dataset.digest, [split], context, device) for split in SPLITS[:2])
    model = Classifier.for_task(task, dataset, context)
    epochs = _train(
        task, model, training, task.epochs or default_epochs(len(training), task.recipe.max_epochs), context
    )
    answers = epochs.predict(validation.in_order(128)).argmax(dim=1).numpy()
    accuracy = round(score(validation.labels.cpu().numpy(), answers, task.metric), 6)
    return Fitted(model, epochs.seconds, epochs.progress.losses, [accuracy], accuracy)


def fit_model(task: TrainModel, dataset: Dataset, context: Context) -> Fitted:
    images, held_out = final_images(task, dataset, context)
    model = Classifier.for_task(task, dataset, context)
    epochs = _train(
        task,
        model,
        images,
        task.epochs or task.recipe.epochs or default_epochs(sum(dataset.counts["train"]), final=True),
        context,
    )
    epochs.save()
    return Fitted(model, epochs.seconds, epochs.progress.losses, held_out=held_out)


def _train(
    task: TrainCandidate | TrainModel, model: Classifier, images: Images, total: int, context: Context
) -> Epochs:
    batch_size, augmentation = task.recipe.batch_size or 64, task.recipe.augmentation or "none"

    def batches(epoch: int, step: int) -> Iterator[Batch]:
        return images.shuffled(batch_size, augmentation, seed=task.seed, epoch=epoch, start=step)

    optimizer = torch.optim.AdamW(model.parameters(), task.recipe.learning_rate or 0.015, fused=True)
    loss = cross_entropy(images.labels, task.metric, smoothing=0.1)
    loop = Loop(model, [optimizer], loss, half_precision(images.labels.device))
    epochs = Epochs(loop, batches, images.steps(batch_size), context)
    while epochs.done < total:
        epochs.train(lambda step: float(np.interp((step + 0.5) / (total * epochs.steps), [0, 0.2, 1], [0, 1, 0])))
        log.info("epoch %d of %d: loss %.4f", epochs.done, total, epochs.progress.losses[-1])
    return epochs
