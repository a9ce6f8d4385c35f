"""Fine-tuning: a head fitted to the features as they are, and then AdamW on all but the early stages."""

from typing import cast

import numpy as np
import torch
from torch import Tensor

from mocnn.families.pretrained import Variant
from mocnn_trainer.families.pretrained import Transferred
from mocnn_trainer.losses import criterion_for
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import inference_precision
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.run import Fitted, Run
from mocnn_trainer.transfer.crops import Crops, rising_side
from mocnn_trainer.transfer.distillation import DistillationTargets, feature_weight, teacher_features
from mocnn_trainer.transfer.features import Extractor, shuffled_rows
from mocnn_trainer.transfer.learners import Learner, Recorder, Student
from mocnn_trainer.transfer.probes import fit_head
from mocnn_trainer.transfer.tuning import fix_early_stages, training_precision

_WARM_UP = 0.1
_LABEL_SMOOTHING = 0.1
_WEIGHT_DECAY = 0.1
_HEAD_IMAGES, _HEAD_IMAGES_PER_CLASS = 1024, 8


def schedule(share_done: float) -> float:
    return float(np.interp(share_done, [0, _WARM_UP, 1], [0.05, 1, 0]))


def fit(run: Run) -> Fitted:
    plan, network = run.plan, cast(Transferred, run.model.network)
    batch_size, rate, augmentation = plan.recipe.settings
    rows = np.concatenate([run.rows, np.array(run.dataset.unlabelled_rows if plan.teacher else (), np.int64)])
    if len(rows) > len(run.rows):
        run.images = Images.with_unlabelled(run.dataset, run.context, run.device, rows)
    learner = _learner(run, network, torch.from_numpy(rows))
    fix_early_stages(network.backbone, Variant.of(plan.shape.architecture).width)
    precision = training_precision(network.backbone, inference_precision(run.device))
    trained = [each for each in learner.parameters() if each.requires_grad]
    loop = Loop(
        learner, [torch.optim.AdamW(trained, rate, weight_decay=_WEIGHT_DECAY, fused=True)], learner.loss, precision
    )
    crops = Crops(run.images, network.resolution, batch_size, augmentation, run.seed, plan.epochs, run.hurried)
    fitted = run.fit(loop, crops.epoch, crops.steps, schedule, with_curve=not network.backbone.is_heavy)

    logits, held_out = fitted.logits.tensor_split([len(run.dataset.classes)], dim=1)
    features = learner.of_every_image(run, held_out) if isinstance(learner, Recorder) else None
    return fitted._replace(logits=logits, features=features)


def _learner(run: Run, network: Transferred, rows: Tensor) -> Learner:
    plan, labels = run.plan, run.images.labels[: len(run.rows)]
    classes, metric = len(run.dataset.classes), run.plan.shape.metric
    criterion = criterion_for(metric, labels, classes, _LABEL_SMOOTHING)

    def from_labels(logits: Tensor, batch: Tensor) -> Tensor:
        return criterion(logits, labels[batch])

    if plan.teacher or not run.continues:
        sample = shuffled_rows(len(labels), plan.shape.seed)[: max(_HEAD_IMAGES, _HEAD_IMAGES_PER_CLASS * classes)]
        features = Extractor(network.backbone, run.context).last(run.images, sample, rising_side(network.resolution, 0))
    if not run.continues:  # a random head's first gradients would distort the features (Kumar et al., 2022)
        fit_head(network.head, features, labels[sample], metric)
    if plan.teacher:
        taught = teacher_features(plan.teacher, run.dataset, run.context)
        targets = DistillationTargets(taught, rows, labels, classes, metric)
        labels = targets.completed(labels)
        return Student(run.model, from_labels, targets, features, sample, feature_weight(plan.teacher))
    # One that has trained on validation images may teach no candidate.
    return Recorder(run.model, from_labels, len(labels)) if plan.held_out == 1 else Learner(run.model, from_labels)
