"""Fits a logistic head to the features of a backbone that stays as it was published."""

import logging
import math
from typing import cast

import torch

from mocnn.families.pretrained import Variant
from mocnn_trainer.families.pretrained import Transferred
from mocnn_trainer.training.run import Fitted, Run
from mocnn_trainer.transfer.features import Extractor, FeatureCache, shuffled_rows
from mocnn_trainer.transfer.probes import CHUNK, fit_head

log = logging.getLogger(__name__)


def fit(run: Run) -> Fitted:
    """A plan of less than one epoch fits it to that share of the images."""
    shape, network = run.plan.shape, cast(Transferred, run.model.network)
    assert shape.asset
    sample = shuffled_rows(len(run.rows), shape.seed)[: math.ceil(run.plan.epochs * len(run.rows))].sort().values
    rows, held_out = torch.from_numpy(run.rows)[sample], torch.from_numpy(run.held_out_rows)
    cache = FeatureCache(Variant.of(shape.architecture), shape.asset, run.dataset, run.context)
    if (features := cache.load()) is None:
        extractor = Extractor(network.backbone, run.context)
        features = torch.empty(len(run.rows) + len(held_out), network.backbone.widths[-1], device=run.device)
        for chunk in sample.split(CHUNK):
            features[torch.from_numpy(run.rows)[chunk]] = extractor.last(run.images, chunk, network.resolution)
        features[held_out] = extractor.last(run.held_out, torch.arange(len(held_out)), network.resolution)
        if len(sample) == len(run.rows):
            cache.save(features)
    loss = fit_head(network.head, features, run.images.labels[sample], shape.metric, rows)
    log.info("epoch 1 of 1: loss %.4f, with the backbone frozen", loss)
    logits = network.head(features[held_out]).detach().cpu()
    return Fitted(logits, len(sample), [round(loss, 5)], [run.score(logits)])
