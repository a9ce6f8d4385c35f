"""Teaches a network a stronger one's logits (Hinton et al., 2015) and features (Romero et al., 2015)."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocnn.api.training import Metric
from mocnn.documents.dataset import Dataset
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.families.pretrained import Head, Transferred, load_backbone
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.loop import Loss
from mocnn_trainer.training.run import Run
from mocnn_trainer.training.weights import load_features
from mocnn_trainer.transfer.features import Extractor, FeatureCache
from mocnn_trainer.transfer.probes import CHUNK, fit_head, ridge_weights, standardise

_TEMPERATURE = 2
_LOGIT_WEIGHT = 0.5
_FEATURE_WEIGHT = 2
_COMPONENTS = 64


class DistillationTargets:
    """The targets are what a teacher makes of each image. They are worked out a batch at a time, from its features."""

    def __init__(self, features: Tensor, rows: Tensor, labels: Tensor, classes: int, metric: Metric) -> None:
        """The teacher's head is fitted here, to just the rows that its student has labels for. Those come first."""
        self._features, self._rows = features, rows.to(features.device)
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
        return torch.cat([labels, *(self.of(batch)[0].argmax(dim=1) for batch in unlabelled.split(CHUNK))])


class Learner(nn.Module):
    """A classifier while it is fine-tuned. It takes images of any size, and puts out its logits and its features."""

    def __init__(self, classifier: Classifier, from_labels: Loss) -> None:
        super().__init__()
        self.classifier, self._from_labels = classifier, from_labels

    @property
    def network(self) -> Transferred:
        return cast(Transferred, self.classifier.network)

    def forward(self, images: Tensor) -> Tensor:
        network, images = self.network, self.classifier.normalise(images)
        features = network.stages(images).mean(dim=(2, 3)) if network.training else network.features(images)
        standard = network.head.norm(features)
        return torch.cat([network.head.linear(standard), self._shown(features, standard)], dim=1)

    def loss(self, outputs: Tensor, batch: Tensor) -> Tensor:
        """`batch` holds the places of its images among the rows."""
        logits, shown = outputs.tensor_split([self.network.head.linear.out_features], dim=1)
        return self._loss(logits, shown, batch)

    def _shown(self, features: Tensor, standard: Tensor) -> Tensor:
        return features

    def _loss(self, logits: Tensor, shown: Tensor, batch: Tensor) -> Tensor:
        return self._from_labels(logits, batch)


class Recorder(Learner):
    """A recorder keeps its latest features of each image, so that it can teach without seeing them all again."""

    features: Tensor

    def __init__(self, classifier: Classifier, from_labels: Loss, images: int) -> None:
        super().__init__(classifier, from_labels)
        shape = images, self.network.backbone.widths[-1]
        self.register_buffer("features", classifier.mean.new_zeros(shape, dtype=torch.bfloat16))

    def _loss(self, logits: Tensor, shown: Tensor, batch: Tensor) -> Tensor:
        self.features[batch] = shown.detach().bfloat16()
        return self._from_labels(logits, batch)

    def of_every_image(self, run: Run, of_validation: Tensor) -> Tensor:
        unlabelled = torch.zeros(run.dataset.unlabelled, self.features.shape[1])
        features = torch.cat([each.cpu().bfloat16() for each in (self.features, of_validation, unlabelled)])
        if len(unseen := (~features.any(dim=1)).nonzero().flatten()):
            images = Images.with_unlabelled(run.dataset, run.context, run.device, unseen.numpy())
            extractor = Extractor(self.network.backbone, run.context)
            features[unseen] = extractor.last(images, torch.arange(len(images)), self.network.resolution).to(features)
        return features


class Student(Learner):
    """A student also predicts its teacher's components, which it puts out in place of its features."""

    def __init__(
        self, classifier: Classifier, from_labels: Loss, targets: DistillationTargets, features: Tensor, sample: Tensor
    ) -> None:
        """The projection starts as the ridge regression of a sample's components on its features."""
        super().__init__(classifier, from_labels)
        self._targets, (_, components) = targets, targets.of(sample)
        self.projection = nn.Linear(features.shape[1], components.shape[1], bias=False, device=features.device)
        self.projection.weight.detach().copy_(ridge_weights(standardise(features), components))

    def _shown(self, features: Tensor, standard: Tensor) -> Tensor:
        return cast(Tensor, self.projection(standard))

    def _loss(self, logits: Tensor, shown: Tensor, batch: Tensor) -> Tensor:
        taught_logits, taught_components = self._targets.of(batch)
        soft_targets = (taught_logits / _TEMPERATURE).softmax(dim=1)
        from_logits = _TEMPERATURE**2 * functional.cross_entropy(logits / _TEMPERATURE, soft_targets)
        from_features = functional.mse_loss(shown, taught_components)
        from_classes = torch.lerp(self._from_labels(logits, batch), from_logits, _LOGIT_WEIGHT)
        return from_classes + _FEATURE_WEIGHT * from_features


def teacher_features(teacher: Teacher, dataset: Dataset, context: Context) -> Tensor:
    """Of the training, validation and unlabelled images. The survey leaves a frozen network's in the store."""
    if teacher.weights:
        return load_features(teacher.weights, context)
    variant = Variant.of(teacher.architecture)
    cache = FeatureCache(variant, teacher.asset, dataset, context)
    if (features := cache.load()) is not None:
        return features
    backbone = load_backbone(variant.backbone, asset_file(teacher.asset, context)).without_last(variant.dropped_stages)
    images = Images.with_unlabelled(dataset, context, torch.device(context.device))
    side = variant.resolution or dataset.image_size
    features = Extractor(backbone, context).last(images, torch.arange(len(images)), side)
    cache.save(features)
    return features
