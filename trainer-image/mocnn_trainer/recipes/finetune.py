"""Fine-tuning: a head fitted to the frozen features, then AdamW on every layer, with a teacher if there is one.

A frozen network gets the first step alone.
"""

import logging
import time
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocnn.documents.dataset import Dataset
from mocnn.families.pretrained import Variant
from mocnn.registry import FAMILIES
from mocnn.scores import score
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.families.pretrained import Transferred
from mocnn_trainer.recipes import Fitted, final_images
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import inference_precision
from mocnn_trainer.training.epochs import Epochs
from mocnn_trainer.training.loop import Loop, Loss
from mocnn_trainer.transfer.costs import training_precision
from mocnn_trainer.transfer.crops import Crops, whole_images
from mocnn_trainer.transfer.distillation import Lessons, Student, teacher_features
from mocnn_trainer.transfer.features import Extractor, FeatureCache, shuffled_rows
from mocnn_trainer.transfer.probes import class_weights, fit_head

log = logging.getLogger(__name__)

_BATCH_SIZE = 32
_RATE = 0.001
_WARM_UP = 0.1
_LABEL_SMOOTHING = 0.1
_HEAD_IMAGES = 2048
_HEAD_SHARE = 0.15
"""Of a time allowance, the most that goes into the features that the head starts from."""


def schedule(share_done: float) -> float:
    return float(np.interp(share_done, [0, _WARM_UP, 1], [0.05, 1, 0]))


def fit_candidate(task: TrainCandidate, dataset: Dataset, context: Context) -> Fitted:
    training = Training(task, dataset, context)
    first_validation_row = sum(dataset.counts["train"])
    rows, validation = torch.arange(len(training.images)).tensor_split([first_validation_row])
    if not training.variant.fine_tune:
        return training.fit_frozen(rows, validation)
    return training.fine_tune(
        rows, validation, task.epochs or FAMILIES[task.family].epochs(len(rows), task.recipe.max_epochs)
    )


def fit_model(task: TrainModel, dataset: Dataset, context: Context) -> Fitted:
    training = Training(task, dataset, context)
    first_validation_row, held_out = sum(dataset.counts["train"]), final_images(task, dataset, context)[1]
    rows = torch.from_numpy(np.delete(np.arange(len(training.images)), first_validation_row + np.array(held_out, int)))
    if not training.variant.fine_tune:
        return training.fit_frozen(rows, None)._replace(held_out=held_out)
    total = task.epochs or task.recipe.epochs or FAMILIES[task.family].epochs(first_validation_row, final=True)
    return training.fine_tune(rows, None, total)._replace(held_out=held_out)


class Training:
    """One pretrained network's training. Rows number the training images, and then the validation images."""

    def __init__(self, task: TrainCandidate | TrainModel, dataset: Dataset, context: Context) -> None:
        self._task, self._dataset, self._context, self._began = task, dataset, context, time.monotonic()
        self.variant = Variant.of(task.architecture)
        self.images = Images.load(dataset.digest, ["train", "validation"], context, torch.device(context.device))
        self._model = Classifier.for_task(task, dataset, context)
        self._network, self._side = cast(Transferred, self._model.network), self._model.input_shape[-1]
        self._extractor = Extractor(self._network.backbone, context)

    def fit_frozen(self, rows: Tensor, validation: Tensor | None) -> Fitted:
        """If time runs out, the head is fitted on a sample of the rows."""
        assert self._task.asset
        cache = FeatureCache(self.variant, self._task.asset, self._dataset, self._context)
        if (features := cache.load()) is None:
            features, rows = self._extract(rows, validation)
            if not features.isnan().any():
                cache.save(features)
        head = self._network.head
        losses = [round(fit_head(head, features[rows], self.images.labels[rows], self._task.metric), 5)]
        log.info("epoch 1 of 1: loss %.4f, with the backbone frozen", losses[0])
        curve = [] if validation is None else [self._score(head(features[validation]), validation)]
        return self._fitted(self._seconds, losses, curve)

    def fine_tune(self, rows: Tensor, validation: Tensor | None, total: int) -> Fitted:
        task, batch_size = self._task, self._task.recipe.batch_size or _BATCH_SIZE
        crops = Crops(self.images, rows, self._side, batch_size, task.recipe.augmentation or "crop", task.seed)
        loop = self._loop(rows)
        set_up = self._seconds
        epochs = Epochs(loop, crops.epoch, crops.steps, self._context)
        losses, curve = epochs.progress.losses, epochs.progress.accuracies

        def validate(rows: Tensor) -> float:
            outputs = epochs.predict((inputs, None) for inputs in whole_images(self.images, rows, self._side))
            return self._score(outputs[:, : len(self._dataset.classes)], rows)

        every_epoch = validation if validation is not None and len(validation) <= len(rows) / 2 else None
        if every_epoch is not None and len(curve) < epochs.done:  # it was interrupted while validating
            curve.append(validate(every_epoch))
        for epoch in epochs.run(total, schedule, task.seconds and task.seconds - set_up):
            if every_epoch is not None:
                curve.append(validate(every_epoch))
            scored = f", validation accuracy {curve[-1]:.4f}" if curve else ""
            log.info("epoch %d of %d: loss %.4f%s", epoch, total, losses[-1], scored)
        if validation is None:
            epochs.save()  # whatever goes wrong from here on, the training is not repeated
        elif not curve:
            curve = [validate(validation)]
        return self._fitted(set_up + epochs.seconds, losses, curve)

    def _loop(self, rows: Tensor) -> Loop:
        """Starts the head from a probe, so that its first gradients don't distort the features (Kumar et al., 2022)."""
        task, labels, classes = self._task, self.images.labels, len(self._dataset.classes)
        sample, features = self._sample(rows[shuffled_rows(len(rows), task.seed)[:_HEAD_IMAGES]], _HEAD_SHARE)
        fit_head(self._network.head, features, labels[sample], task.metric)

        weights = class_weights(labels[rows], classes, task.metric)

        def from_labels(logits: Tensor, batch: Tensor) -> Tensor:
            return functional.cross_entropy(logits, labels[batch], weights, label_smoothing=_LABEL_SMOOTHING)

        model: nn.Module = self._model
        loss: Loss = from_labels
        if task.teacher:
            taught = teacher_features(task.teacher, self._dataset, self._context)
            lessons = Lessons.of(taught, rows, labels[rows], classes, task.metric)
            model, loss = Student(self._model, features, lessons.components[sample]), lessons.loss(from_labels)

        rate = task.recipe.learning_rate or _RATE * self._network.backbone.rate_share
        precision = training_precision(self._network.stages, inference_precision(labels.device))
        return Loop(model, [torch.optim.AdamW(model.parameters(), rate, fused=True)], loss, precision)

    def _extract(self, rows: Tensor, validation: Tensor | None) -> tuple[Tensor, Tensor]:
        """Every image's features, NaN for those left out, and the rows that there was time for."""
        width = self._network.backbone.widths[-1]
        features = torch.full((len(self.images), width), torch.nan, device=self.images.labels.device)
        if validation is not None:
            features[validation] = self._extractor.last(self.images, validation, self._side)
        sample, found = self._sample(rows[shuffled_rows(len(rows), self._task.seed)], share_of_time=1)
        features[sample] = found
        return features, sample.sort().values

    def _sample(self, rows: Tensor, share_of_time: float) -> tuple[Tensor, Tensor]:
        """As many of the first rows as that share of the task's time allows, and their features."""
        deadline = self._task.seconds and self._began + share_of_time * self._task.seconds
        features = self._extractor.last(self.images, rows, self._side, deadline)
        return rows[: len(features)], features

    def _score(self, logits: Tensor, rows: Tensor) -> float:
        truth, answers = self.images.labels[rows].cpu().numpy(), logits.argmax(dim=1).cpu().numpy()
        return round(score(truth, answers, self._task.metric), 6)

    def _fitted(self, seconds: float, losses: list[float], curve: list[float]) -> Fitted:
        return Fitted(self._model, round(seconds, 2), losses, curve, accuracy=curve[-1] if curve else 0)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began
