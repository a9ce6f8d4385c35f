"""Trains a picked network, calibrates and exports it, and tests it once."""

import logging

import numpy as np
import torch
from scipy.special import softmax

from mocnn.documents import cards
from mocnn.documents.cards import Calibration, ModelCard
from mocnn.documents.dataset import SPLITS, Dataset
from mocnn.documents.pictures import Pictures
from mocnn.registry import FAMILIES
from mocnn.scores import interval, score
from mocnn.scores.calibration import calibration_error, fit_temperature
from mocnn.scores.classes import confusion, per_class
from mocnn.store import keys
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import Export, publish, weights_digest
from mocnn_trainer.exporters.pictures import disagreements, most_confident
from mocnn_trainer.exporters.samples import Samples
from mocnn_trainer.exporters.suspects import suspects
from mocnn_trainer.recipes import final_images, recipe_for
from mocnn_trainer.tasks.int8 import add_int8
from mocnn_trainer.training.data import load_dataset
from mocnn_trainer.training.device import describe, open_device

log = logging.getLogger(__name__)

Files = dict[str, bytes]

_MIN_CALIBRATION_IMAGES = 10
_SUSPECTS_TIME_SHARE = 0.1
_MIN_SUSPECTS_SECONDS = 3


def train_model(task: TrainModel, context: Context) -> ModelCard:
    dataset = load_dataset(task.dataset_digest, context)
    size = FAMILIES[task.family].input_size(task.architecture, dataset.image_size)
    splits = [Samples.load(dataset, split, size, context) for split in SPLITS]
    card, files = _stored_without_int8(task, context) or _train(task, dataset, splits, context)
    if task.int8:
        is_calibrated = card.calibration and card.calibration.images
        held_out = final_images(task, dataset, context)[1] if is_calibrated else []
        card.int8 = add_int8(files, card, splits, held_out)
    card.files = list(files)
    publish(files, context)
    return card


def _stored_without_int8(task: TrainModel, context: Context) -> tuple[ModelCard, Files] | None:
    """The same model, if it was trained before int8 was asked for."""
    key = keys.card(task.model_copy(update={"int8": None}).key)
    if not task.int8 or not (card := context.with_retries(context.store.load, key, ModelCard)):
        return None
    files = {}
    for name in card.files:
        if not (content := context.with_retries(context.store.read, keys.model_file(key, card.weights_digest, name))):
            return None
        files[name] = content
    return card, files


def _train(task: TrainModel, dataset: Dataset, splits: list[Samples], context: Context) -> tuple[ModelCard, Files]:
    log.info("training %s on %s", task.architecture, describe(open_device(context.device)))
    fitted = recipe_for(task).fit_model(task, dataset, context)
    model, size = fitted.model, fitted.model.input_shape[-1]
    training, validation, test = splits

    log.info("exporting and testing")
    export = Export(model, model.input_shape, dataset.classes)
    difference = export.check(torch.from_numpy(next(validation.drawn(8).batches())))
    held_out = validation.only(np.array(fitted.held_out, np.int64))
    calibrates = len(held_out.rows) >= _MIN_CALIBRATION_IMAGES
    temperature = fit_temperature(held_out.logits(export.files[cards.ONNX]), held_out.labels) if calibrates else 1
    export.add_raw(dataset.preprocessing(size), temperature)
    export.add_code(task.family, task.asset, context)

    logits = test.logits(export.files[cards.ONNX])
    truth, answers, probabilities = test.labels, logits.argmax(axis=1), softmax(logits, axis=1)
    card = ModelCard(
        family=task.family,
        architecture=task.architecture,
        asset=task.asset,
        teacher=task.teacher.asset if task.teacher else None,
        classes=dataset.classes,
        preprocessing=dataset.preprocessing(size),
        **model.measure()._asdict(),
        metric=task.metric,
        test_accuracy=score(truth, answers, task.metric),
        test_interval=interval(truth, answers, task.metric),
        test_images=len(truth),
        per_class=per_class(dataset.classes, truth, answers),
        confusion=confusion(truth, answers),
        calibration=Calibration(
            temperature=temperature,
            images=len(held_out.rows) if calibrates else 0,
            error=calibration_error(probabilities, truth),
            error_before=calibration_error(softmax(logits * temperature, axis=1), truth),
        ),
        training=task.recipe,
        train_seconds=fitted.seconds,
        dataset_digest=dataset.digest,
        weights_digest=weights_digest(export.files),
        onnx_difference=difference,
        onnx_bytes=len(export.files[cards.ONNX]),
        notes=dataset.caveats,
    )

    seconds = max(_MIN_SUSPECTS_SECONDS, _SUSPECTS_TIME_SHARE * fitted.seconds)
    mislabelled = suspects(model, temperature, [validation, training], seconds, context.device)
    pictures = Pictures(
        mistakes=most_confident(disagreements(test, probabilities), dataset, context),
        suspects=most_confident(mislabelled, dataset, context),
    )
    return card, export.files | {cards.PICTURES: pictures.to_bytes()}
