"""The entry point of the Publish task: calibrates and exports a trained network, and tests it once."""

import logging

import numpy as np
import safetensors.numpy
import torch

from mocnn.datasets.ledger import Role, marks_in, read_ledger
from mocnn.documents import cards
from mocnn.documents.cards import ModelCard
from mocnn.documents.dataset import SPLITS
from mocnn.images.seen import pack_splits
from mocnn.problems import problem_of
from mocnn.tasks.publish import Publish
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.exporters.pictures import Gallery
from mocnn_trainer.exporters.samples import SplitSamples
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.tasks.int8 import add_int8
from mocnn_trainer.tasks.known import KnownStep
from mocnn_trainer.training.data import held_out_rows, load_dataset, load_identities
from mocnn_trainer.training.device import open_device
from mocnn_trainer.training.weights import load_weights

log = logging.getLogger(__name__)

_MOST_SAMPLES, _SAMPLES_PIXELS = 128, 64 * 224**2
"""`mocnn export` checks its files on these."""


def publish(task: Publish, context: Context) -> ModelCard:
    shape, network = task.shape, task.network
    log.info("exporting and testing %s", shape.architecture)
    open_device(context.device)
    dataset = load_dataset(shape.dataset_digest, context)
    model = Classifier.of(shape, dataset, context)
    kept_logits, size = load_weights(model, network.weights, context), model.input_shape[-1]
    training, validation, test = (SplitSamples.load(dataset, split, size, context) for split in SPLITS)
    held_out = validation.only(held_out_rows(shape, network.held_out, context))

    export = Export(model, model.input_shape, dataset.classes)
    difference = export.check(torch.from_numpy(validation.drawn(8).images()))
    logits = np.empty((0, len(dataset.classes)), np.float32)
    if len(held_out.rows):
        logits = held_out.logits(export.files[cards.ONNX]) if kept_logits is None else kept_logits.numpy()
    problem, calibration = problem_of(shape.metric).calibrate(held_out.labels, logits)
    export.add_raw(dataset.preprocessing(size), calibration, problem.thresholds)
    export.add_code(shape.family, shape.asset, context)

    step = KnownStep(task, dataset, export, context)
    tested = step.reader.read(test)
    known = step.add_file(training, validation, held_out, tested)

    truth, logits, int8 = test.labels, tested.logits, None
    probabilities = problem.probabilities(logits)
    calibration.error = problem.calibration_error(truth, probabilities)
    calibration.error_before = problem.calibration_error(truth, problem.probabilities(calibration.undone(logits)))
    choosing = held_out if len(held_out.rows) else validation
    export.files[cards.SAMPLES] = choosing.drawn(min(_MOST_SAMPLES, _SAMPLES_PIXELS // size**2 + 1)).to_bytes()
    if task.int8:
        int8 = add_int8(export.files, problem, training, choosing, test)
        export.add_raw_int8(dataset.preprocessing(size))
    export.files[cards.TEST_LOGITS] = safetensors.numpy.save({"logits": logits.astype(np.float16)})
    export.files[cards.PICTURES] = Gallery(problem, dataset, context, step.reader).most_confident(tested).to_bytes()

    identities = {split: each for split in SPLITS if (each := load_identities(dataset, split, context)) is not None}
    scenes = identities["test"]["scene"] if identities else None
    if identities:
        marks = {split: each["mark"] for split, each in identities.items()}
        if (ledger := read_ledger(dataset.ledger, context.store, context)) is not None:
            marks["train"] = marks_in(ledger, Role.TRAIN, Role.UNLABELLED, Role.GONE)
        export.files[cards.SPLITS_FILE] = pack_splits(marks)

    *ancestors, own = network.lineage
    card = ModelCard(
        family=shape.family,
        architecture=shape.architecture,
        asset=shape.asset,
        teacher=network.teacher,
        classes=dataset.classes,
        thresholds=problem.thresholds,
        preprocessing=dataset.preprocessing(size),
        flops=network.flops,
        parameters=network.parameters,
        metric=shape.metric,
        test_accuracy=problem.score(truth, logits),
        test_interval=problem.interval(truth, logits, scenes),
        test_images=len(truth),
        test_scenes=dataset.scenes["test"] if dataset.scenes else None,
        per_class=problem.per_class(dataset.classes, truth, probabilities),
        confusion=problem.confusion(truth, logits),
        calibration=calibration,
        int8=int8,
        known=known,
        training=own,
        grew_from=ancestors or None,
        train_seconds=network.train_seconds,
        dataset_digest=dataset.digest,
        onnx_difference=difference,
        notes=[*(dataset.caveats or ()), *filter(None, [own.shortfall])] or None,
        **export.publish(context),
    )
    card.licence = card.licence_note
    return card
