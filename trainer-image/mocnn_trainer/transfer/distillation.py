"""Teaches a network a stronger one's logits (Hinton et al., 2015) and features (Romero et al., 2015)."""

import math

import torch
from torch import Tensor

from mocnn.api.training import Metric
from mocnn.documents.dataset import Dataset
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn_trainer.context import Context
from mocnn_trainer.families.pretrained import Head, load_backbone
from mocnn_trainer.losses import criterion_for
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.weights import load_features
from mocnn_trainer.transfer.features import Extractor, FeatureCache
from mocnn_trainer.transfer.probes import CHUNK, fit_head

_COMPONENTS = 64
_TEMPERATURE = 2
_FROZEN_FEATURE_WEIGHT, _TUNED_FEATURE_WEIGHT = 2, 5
"""A frozen teacher's features hold much that is not about the classes, on which a student would waste its size."""


class DistillationTargets:
    """The targets are what a teacher makes of each image. They are worked out a batch at a time, from its features."""

    def __init__(self, features: Tensor, rows: Tensor, labels: Tensor, classes: int, metric: Metric) -> None:
        """The teacher's head is fitted here, to just the rows that its student has labels for. Those come first."""
        self._features, self._rows = features, rows.to(features.device)
        self._criterion = criterion_for(metric, labels, classes)
        self._head = Head(features.shape[1], classes).to(features.device)
        fit_head(self._head, features, labels, metric, rows[: len(labels)])
        self._head.requires_grad_(False)
        standard = self._head.norm(features[rows[:: math.ceil(len(rows) / CHUNK)]])
        axes = torch.linalg.eigh(standard.T @ standard).eigenvectors[:, -_COMPONENTS:]
        self._axes = axes / ((standard @ axes).std() + torch.finfo().eps)

    def of(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logits, and the leading principal components of the features."""
        standard = self._head.norm(self._features[self._rows[batch]])
        return self._head.linear(standard), standard @ self._axes

    def completed(self, labels: Tensor) -> Tensor:
        """Returns the labels, and then the teacher's answers for the rows that have none."""
        unlabelled = torch.arange(len(labels), len(self._rows), device=labels.device)
        answers = (self._criterion.pseudo_labels(self.of(batch)[0]) for batch in unlabelled.split(CHUNK))
        return torch.cat([labels, *answers])

    def loss(self, logits: Tensor, taught_logits: Tensor) -> Tensor:
        return _TEMPERATURE**2 * self._criterion.distilled(logits / _TEMPERATURE, taught_logits / _TEMPERATURE)


def feature_weight(teacher: Teacher) -> float:
    return _TUNED_FEATURE_WEIGHT if teacher.weights else _FROZEN_FEATURE_WEIGHT


def teacher_features(teacher: Teacher, dataset: Dataset, context: Context) -> Tensor:
    """Returns the features of the training, validation and unlabelled images.

    The survey leaves a frozen network's in the store.
    """
    if teacher.weights:
        return load_features(teacher.weights, context)
    variant = Variant.of(teacher.architecture)
    cache = FeatureCache(variant, teacher.asset, dataset, context)
    if (features := cache.load()) is not None and len(features) == dataset.unlabelled_rows.stop:
        return features
    backbone = load_backbone(variant.backbone, asset_file(teacher.asset, context)).without_last(variant.dropped_stages)
    images = Images.with_unlabelled(dataset, context, torch.device(context.device))
    side = variant.resolution or dataset.image_size
    features = Extractor(backbone, context).last(images, torch.arange(len(images)), side)
    cache.save(features)
    return features
