"""The ways to train a network. Each recipe is a module with the two functions of `RecipeModule`."""

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple, Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from mocnn.api.training import Metric
from mocnn.documents.dataset import Dataset
from mocnn.registry import FAMILIES
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.training.data import Images, load_labels, stratified_rows
from mocnn_trainer.training.loop import Loss

_MAX_HELD_OUT = 500


class Fitted(NamedTuple):
    """A trained network, and how its training went."""

    model: Classifier
    seconds: float
    losses: list[float]
    accuracies: Sequence[float] = ()
    accuracy: float = 0
    """A candidate's validation score."""
    held_out: Sequence[int] = ()
    """The rows of the validation array that a final model didn't train on. There may be none."""


class RecipeModule(Protocol):
    def fit_candidate(self, task: TrainCandidate, dataset: Dataset, context: Context) -> Fitted: ...

    def fit_model(self, task: TrainModel, dataset: Dataset, context: Context) -> Fitted: ...


def recipe_for(task: TrainCandidate | TrainModel) -> RecipeModule:
    fast = FAMILIES[task.family].recipe or f"{__name__}.fast"
    return cast(RecipeModule, import_module(f"{__name__}.paper" if task.recipe.is_paper else fast))


def final_images(task: TrainModel, dataset: Dataset, context: Context) -> tuple[Images, list[int]]:
    """What a final model trains on, and the rows of the validation array that it leaves for calibration.

    It trains on the training and validation splits, less half of each class's validation images, or 500 in all.
    """
    validation = load_labels(dataset.digest, "validation", context)
    held_out = stratified_rows(validation, min(1 / 2, _MAX_HELD_OUT / len(validation)), task.seed)
    first_validation_row = sum(dataset.counts["train"])
    rows = np.delete(np.arange(first_validation_row + len(validation)), first_validation_row + held_out)
    images = Images.load(dataset.digest, ["train", "validation"], context, torch.device(context.device), rows)
    return images, held_out.tolist()


def cross_entropy(labels: Tensor, metric: Metric, smoothing: float = 0) -> Loss:
    """For balanced accuracy, every class has the same weight in all."""
    weight = 1 / labels.bincount() if metric == "balancedAccuracy" else None
    return nn.CrossEntropyLoss(weight=weight, label_smoothing=smoothing)
