"""Gives a network the weights of a larger one: its parent, or else the published backbone at its full width."""

from typing import cast

import torch

from mocnn.families.pretrained import Variant
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.families.pretrained import Transferred
from mocnn_trainer.training.run import Run
from mocnn_trainer.training.weights import load_weights
from mocnn_trainer.transfer.crops import whole_images
from mocnn_trainer.transfer.features import shuffled_rows
from mocnn_trainer.transfer.width import prune

_PRUNING_PIXELS = 256 * 96**2
"""The channels are judged on images that come to this many."""


def inherit(run: Run) -> None:
    shape, parent, variant = run.plan.shape, run.plan.parent, Variant.of(run.plan.shape.architecture)
    if run.continues or (parent and parent.is_inherited) or not (parent or variant.width < 1):
        return
    whole = variant.model_copy(update={"width": 1}).architecture
    origin = shape.model_copy(update={"architecture": parent.architecture if parent else whole})
    source, network = Classifier.of(origin, run.dataset, run.context), cast(Transferred, run.model.network)
    if parent:
        load_weights(source, parent.weights, run.context)
    stages = torch.nn.Sequential(*list(cast(Transferred, source.network).stages)[: len(network.stages)])
    sample = shuffled_rows(len(run.images), shape.seed)[: _PRUNING_PIXELS // network.resolution**2]
    prune(stages, network.stages, source.normalise(torch.cat([*whole_images(run.images, sample, network.resolution)])))
