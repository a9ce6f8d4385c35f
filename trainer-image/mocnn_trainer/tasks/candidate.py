"""The entry point of the TrainCandidate task."""

import logging

import torch

from mocnn.documents.results import Result
from mocnn.tasks.candidate import TrainCandidate
from mocnn_trainer.context import Context
from mocnn_trainer.recipes import recipe_for
from mocnn_trainer.training.data import load_dataset
from mocnn_trainer.training.device import describe, open_device

log = logging.getLogger(__name__)


def train_candidate(task: TrainCandidate, context: Context) -> Result:
    device = describe(open_device(context.device))
    dataset = load_dataset(task.dataset_digest, context)
    log.info("training %s on %s with %d threads", task.architecture, device, torch.get_num_threads())
    fitted = recipe_for(task).fit_candidate(task, dataset, context)
    cost = fitted.model.measure()
    return Result(
        accuracy=fitted.accuracy,
        flops=cost.flops,
        parameters=cost.parameters,
        train_seconds=fitted.seconds,
        device=device,
        losses=fitted.losses,
        accuracies=list(fitted.accuracies),
    )
