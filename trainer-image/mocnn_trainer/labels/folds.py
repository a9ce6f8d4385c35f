"""Judges labels by heads on a teacher's features, each fitted without the scenes that it judges."""

import time
from collections.abc import Iterator
from typing import cast

import numpy as np
import torch
from torch import Tensor

from mocnn.documents.dataset import Dataset
from mocnn.documents.plan import Shape, Teacher
from mocnn.problems import problem_of
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.samples import SplitSamples
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.families.pretrained import Head, Transferred
from mocnn_trainer.labels.verdict import Verdict, verdicts
from mocnn_trainer.training.data import Images, load_identities
from mocnn_trainer.training.weights import load_weights
from mocnn_trainer.transfer.distillation import teacher_features
from mocnn_trainer.transfer.features import Extractor, shuffled_rows
from mocnn_trainer.transfer.probes import CHUNK, fit_head

_FOLDS = 5
_MOST_FITTED, _PASSED_AT_ONCE = 20_000, 128


def judge_by_folds(
    teacher: Teacher, shape: Shape, dataset: Dataset, splits: list[SplitSamples], context: Context, deadline: float
) -> Iterator[Verdict]:
    """Only the test images have no stored features, and as many of them are judged as there is time for."""
    training, validation, test = splits
    stored = teacher_features(teacher, dataset, context)[: dataset.unlabelled_rows.start]
    tested = _test_features(teacher, shape, dataset, context, deadline) if len(test.rows) else stored[:0]
    splits = [training, validation, test.only(test.rows[: len(tested)])]
    parts = [*stored.split([len(training.rows), len(validation.rows)]), tested]
    folds = [_folds(each, dataset, context) for each in splits]

    features, labels = torch.cat(parts), torch.from_numpy(np.concatenate([each.labels for each in splits]))
    order, problem = shuffled_rows(len(labels), shape.seed), problem_of(shape.metric)
    for fold in range(_FOLDS):
        context.heartbeat()
        head, rows = Head(features.shape[1], len(dataset.classes)), order[np.concatenate(folds)[order] != fold]
        fit_head(head, features, labels[rows[:_MOST_FITTED]], shape.metric, rows[:_MOST_FITTED])
        for samples, part, own in zip(splits, parts, folds, strict=True):
            for some in torch.from_numpy(np.flatnonzero(own == fold)).split(CHUNK):
                probabilities = problem.probabilities(head(part[some]).detach().numpy())
                yield from verdicts(problem, samples.only(some.numpy()), probabilities)


def _folds(samples: SplitSamples, dataset: Dataset, context: Context) -> np.ndarray:
    identities = load_identities(dataset, samples.split, context)
    return (samples.rows if identities is None else identities["scene"][samples.rows]) % _FOLDS


def _test_features(teacher: Teacher, shape: Shape, dataset: Dataset, context: Context, deadline: float) -> Tensor:
    model = Classifier.of(shape, dataset, context)
    if teacher.weights:
        load_weights(model, teacher.weights, context)
    network, images = (
        cast(Transferred, model.network),
        Images.load(dataset.digest, ["test"], context, torch.device("cpu")),
    )
    extractor, parts = Extractor(network.backbone, context), []
    for rows in torch.arange(len(images)).split(_PASSED_AT_ONCE):
        parts.append(extractor.last(images, rows, network.resolution))
        if time.monotonic() > deadline:
            break
    return torch.cat(parts)
