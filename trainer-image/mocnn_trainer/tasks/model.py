"""Trains a picked network afresh on training plus validation data, exports it, and tests it once."""

import logging

import numpy as np
import torch
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from mocnn.documents.cards import ClassScore, ModelCard
from mocnn.documents.preprocessing import Preprocessing
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.recipes import recipe_for
from mocnn_trainer.training.data import Images, load_dataset
from mocnn_trainer.training.device import describe, open_device
from mocnn_trainer.training.scores import Labels, interval, score

log = logging.getLogger(__name__)

_TEST_BATCH = 32


def train_model(task: TrainModel, context: Context) -> ModelCard:
    device = open_device(context.device)
    dataset = load_dataset(task.dataset_digest, context)
    log.info("training %s on %s", task.architecture, describe(device))
    fitted = recipe_for(task).fit_model(task, dataset, context)
    images = Images.load(dataset.digest, ["validation"], context, torch.device("cpu"))

    export = Export(fitted.model, fitted.model.input_shape, dataset.classes)
    difference = export.check(next(images.in_order(_TEST_BATCH))[0].cpu())
    # Scored in ONNX Runtime, so the figure is that of the very file that gets deployed.
    test = Images.load(dataset.digest, ["test"], context, torch.device("cpu"))
    batches = []
    for inputs, _ in test.in_order(_TEST_BATCH):
        context.heartbeat()
        batches.append(export.logits(inputs).argmax(axis=1))
    truth, answers = test.labels.numpy(), np.concatenate(batches)

    return ModelCard(
        family=task.family,
        architecture=task.architecture,
        asset=task.asset,
        classes=dataset.classes,
        preprocessing=Preprocessing(image_size=dataset.image_size),
        **fitted.model.measure()._asdict(),
        metric=task.metric,
        test_accuracy=score(truth, answers, task.metric),
        test_interval=interval(truth, answers, task.metric),
        test_images=len(truth),
        per_class=_per_class(dataset.classes, truth, answers),
        confusion=_confusion(len(dataset.classes), truth, answers),
        training=task.recipe,
        train_seconds=fitted.seconds,
        dataset_digest=dataset.digest,
        weights_digest=export.publish(context),
        onnx_difference=difference,
    )


def _confusion(classes: int, truth: Labels, answers: Labels) -> list[tuple[int, int, int]]:
    matrix = confusion_matrix(truth, answers, labels=range(classes))
    return [(int(real), int(said), int(matrix[real, said])) for real, said in np.argwhere(matrix)]


def _per_class(classes: list[str], truth: Labels, answers: Labels) -> list[ClassScore]:
    precisions, recalls, _, counts = precision_recall_fscore_support(
        truth, answers, labels=range(len(classes)), zero_division=np.nan
    )
    return [
        ClassScore(name=name, images=count, recall=_known(recall), precision=_known(precision))
        for name, count, recall, precision in zip(classes, counts.tolist(), recalls, precisions, strict=True)
    ]


def _known(share: float) -> float | None:
    return None if np.isnan(share) else float(share)
