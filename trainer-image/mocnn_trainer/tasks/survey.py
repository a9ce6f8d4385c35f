"""The entry point of the SurveyNetworks task: builds networks and counts their costs, without training them."""

import logging
import math
import random
import time
from collections.abc import Iterator
from itertools import product

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.documents.survey import Measurement, Survey
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Blueprint, blueprints_of
from mocnn_trainer.families.checks import check_export, checked_classifier
from mocnn_trainer.families.measure import measure_workload
from mocnn_trainer.training.data import load_dataset

log = logging.getLogger(__name__)

_MOST_NETWORKS = 512
_SECONDS = 20
"""For a large space. The search estimates the rest, and has each one measured before it trains."""


def run(task: SurveyNetworks, context: Context) -> Survey:
    if task.probes:
        from mocnn_trainer.transfer.survey import survey  # timm is slow to import

        return survey(task, context)
    dataset = load_dataset(task.dataset_digest, context)
    blueprint = blueprints_of(task.space, dataset.image_size, len(dataset.classes), task.assets, context)
    networks, deadline = [], time.monotonic() + _SECONDS
    for architecture in task.architectures or _sample(task.space):
        context.heartbeat()
        networks.append(_measure(blueprint(architecture)))
        if time.monotonic() > deadline:
            break
    if task.architectures is None:
        built = [each for each in networks if not each.error]
        log.info("measured %d networks, and could not build %d", len(built), len(networks) - len(built))
        if not built:
            raise InputError("InvalidModel", f"No network could be built. {networks[0].error}")
        check_export(blueprint(min(built, key=lambda each: each.flops).architecture))
    return Survey(networks=networks)


def _sample(space: Space) -> Iterator[Architecture]:
    """Yields both corners first, and then the rest in a random order."""
    sizes = [len(values) for values in space.choices.values()]
    rng = random.Random(0)
    if math.prod(sizes) <= _MOST_NETWORKS:
        points = rng.sample(list(product(*map(range, sizes))), math.prod(sizes))
    else:
        points = [tuple(map(rng.randrange, sizes)) for _ in range(_MOST_NETWORKS)]
    corners = zip(*space.bounds, strict=True)
    return map(space.architecture, dict.fromkeys([*corners, *points]))


def _measure(blueprint: Blueprint) -> Measurement:
    assert blueprint.architecture
    try:
        model = checked_classifier(blueprint)
    except InputError as error:
        return Measurement(architecture=blueprint.architecture, error=error.message)
    work = measure_workload(model, model.input_shape)
    flops, parameters = model.measure()
    return Measurement(architecture=blueprint.architecture, flops=flops, parameters=parameters, workload=work)
