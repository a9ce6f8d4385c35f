"""Wraps a classifier for fine-tuning, with its loss: alone, as a future teacher, or as a student."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocnn_trainer.families.base import Classifier
from mocnn_trainer.families.pretrained import Transferred
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.loop import Loss
from mocnn_trainer.training.run import Run
from mocnn_trainer.transfer.distillation import DistillationTargets
from mocnn_trainer.transfer.features import Extractor
from mocnn_trainer.transfer.probes import ridge_weights, standardise

_LOGIT_WEIGHT = 0.5


class Learner(nn.Module):
    """A learner is a classifier while it is fine-tuned.

    It takes images of any size, and puts out its logits and its features.
    """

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
        self,
        classifier: Classifier,
        from_labels: Loss,
        targets: DistillationTargets,
        features: Tensor,
        sample: Tensor,
        feature_weight: float,
    ) -> None:
        """The projection starts as the ridge regression of a sample's components on its features."""
        super().__init__(classifier, from_labels)
        self._targets, (_, components) = targets, targets.of(sample)
        self._feature_weight = feature_weight
        self.projection = nn.Linear(features.shape[1], components.shape[1], bias=False, device=features.device)
        self.projection.weight.detach().copy_(ridge_weights(standardise(features), components))

    def _shown(self, features: Tensor, standard: Tensor) -> Tensor:
        return cast(Tensor, self.projection(standard))

    def _loss(self, logits: Tensor, shown: Tensor, batch: Tensor) -> Tensor:
        taught_logits, taught_components = self._targets.of(batch)
        from_logits = self._targets.loss(logits, taught_logits)
        from_features = functional.mse_loss(shown, taught_components)
        from_classes = torch.lerp(self._from_labels(logits, batch), from_logits, _LOGIT_WEIGHT)
        return from_classes + self._feature_weight * from_features
