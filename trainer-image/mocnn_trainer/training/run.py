"""One plan as it is carried out: its network, its images, and the epochs that every gradient recipe runs."""

import logging
import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mocnn.documents.cards import metric_name
from mocnn.problems import problem_of
from mocnn.tasks.train import Train
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.training.data import Images, held_out_rows, load_dataset
from mocnn_trainer.training.epochs import Batches, Epochs, Schedule, check_finite
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.tensors import cpu_copies
from mocnn_trainer.training.weights import load_weights
from mocnn_trainer.transfer.crops import whole_images

log = logging.getLogger(__name__)

GRACE_STEPS = 500
"""On a small dataset ten epochs are only a few steps, so patience starts counting after this many."""


class Fitted(NamedTuple):
    """A recipe reports how its training went, and the network's logits for the held-out images."""

    logits: Tensor
    images: int
    losses: list[float]
    accuracies: list[float]
    steps: int | None = None
    planned_steps: int | None = None
    was_ended: bool = False
    """The deadline came before its steps were done."""
    features: Tensor | None = None
    """What it would teach another network by."""
    warm_up_seconds: float | None = None


class Run:
    """A run gives a recipe what it works on. Rows number the training images, and then the validation images."""

    def __init__(self, task: Train, context: Context) -> None:
        self.plan, self.context, self._deadline = task.plan, context, task.deadline or math.inf
        self._began, self.device, shape = time.monotonic(), torch.device(context.device), task.plan.shape
        self.dataset = load_dataset(shape.dataset_digest, context)
        self.model = Classifier.of(shape, self.dataset, context)
        training, validation = (self.dataset.size(split) for split in ("train", "validation"))
        held_out = held_out_rows(shape, self.plan.held_out, context)
        self.held_out_rows = training + held_out
        self.rows = np.delete(np.arange(training + validation), self.held_out_rows)
        self.held_out = Images.load(shape.dataset_digest, ["validation"], context, self.device, held_out)
        parent, self.parent_accuracy = self.plan.parent, None
        self.seed = shape.seed + 2**31 * len(parent.lineage if parent else ())  # or it would repeat its parent's crops
        self._epochs: Epochs | None = None
        self.continues = (
            parent is not None and not parent.is_inherited and parent.architecture in (None, shape.architecture)
        )
        if parent and parent.is_inherited:
            load_weights(self.model, parent.weights, context, is_inherited=True)
        if parent and self.continues:
            logits = load_weights(self.model, parent.weights, context)
            shared = torch.from_numpy(np.isin(held_out_rows(shape, parent.held_out, context), held_out))
            self.parent_accuracy = self.score(self.predict(self.model) if logits is None else logits[shared])

    @cached_property
    def images(self) -> Images:
        return Images.load(self.dataset.digest, ["train", "validation"], self.context, self.device, self.rows)

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def hurried(self) -> float:
        return self._epochs.hurried if self._epochs else 0

    def score(self, outputs: Tensor) -> float:
        """A row of outputs begins with the logits."""
        truth, logits = self.held_out.labels.cpu().numpy(), outputs[:, : len(self.dataset.classes)].cpu().numpy()
        return round(problem_of(self.plan.shape.metric).score(truth, logits), 6) if len(truth) else 0

    @torch.no_grad()
    def predict(self, infer: Callable[[Tensor], Tensor], before_stopping: Callable[[], None] | None = None) -> Tensor:
        self.model.eval()
        rows, parts = torch.arange(len(self.held_out)), []
        for inputs in whole_images(self.held_out, rows, self.model.input_shape[-1]) if len(rows) else ():
            parts.append(infer(inputs))
            self.context.heartbeat(before_stopping)
        outputs = torch.cat(parts).cpu() if parts else torch.empty(0, len(self.dataset.classes))
        check_finite(bool(outputs.isfinite().all()))
        return outputs

    def fit(self, loop: Loop, batches: Batches, steps: int, schedule: Schedule, *, with_curve: bool = True) -> Fitted:
        """With patience, the network ends with its best epoch's weights."""
        set_up, patience, total = self.seconds, self.plan.recipe.patience, max(1, round(self.plan.epochs * steps))
        epochs = self._epochs = Epochs(loop, batches, steps, self.context)
        self._began -= epochs.seconds
        losses, curve = epochs.progress.losses, epochs.progress.accuracies
        has_curve = patience or (with_curve and 0 < len(self.held_out) <= len(self.images) / 2)
        latest: list[Tensor] = []

        def validate() -> None:
            latest[:] = [self.predict(loop.infer, epochs.save)]
            curve.append(self.score(latest[0]))
            if patience and curve[-1] > max(curve[:-1], default=-1):
                epochs.best = cpu_copies(self.model.state_dict())

        def is_out_of_patience() -> bool:
            return has_run_out(patience, curve, steps)

        if has_curve and len(curve) < epochs.done:  # it was interrupted while validating
            validate()
        for epoch in () if is_out_of_patience() else epochs.run(total, schedule, max(1, self._deadline - set_up)):
            if has_curve:
                validate()
            scored = f", validation {metric_name(self.plan.shape.metric)} {curve[-1]:.4f}" if curve else ""
            log.info("epoch %d of %d: loss %.4f%s", epoch, math.ceil(self.plan.epochs), losses[-1], scored)
            if is_out_of_patience():
                break
        if epochs.best:
            self.model.load_state_dict(epochs.best)
        logits = latest[0] if latest and not epochs.best else self.predict(loop.infer, epochs.save)
        done = epochs.progress.steps
        was_ended = done < total and not is_out_of_patience()
        fitted = Fitted(logits, len(self.images), losses, curve or [self.score(logits)], done, total, was_ended)
        warm_up = None if self.device.type == "cpu" else round(set_up + epochs.progress.warm_up_seconds, 2)
        return fitted._replace(warm_up_seconds=warm_up)


def has_run_out(patience: int | None, accuracies: list[float], steps_per_epoch: int) -> bool:
    if not patience or not accuracies:
        return False
    last_gain = accuracies.index(max(accuracies)) + 1
    return len(accuracies) - max(last_gain, GRACE_STEPS // steps_per_epoch) >= patience
