"""Times networks in ONNX Runtime on this machine, and fits the prices that predict the others."""

import io
import logging
import math
import random
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.stats import spearmanr
from torch import Tensor, nn

from mocnn.api.network import Architecture
from mocnn.api.search_status import LatencyFit, LatencyStatus
from mocnn.documents.latency import LatencySurvey, TimedNetwork
from mocnn.exporters.quantisation import trials
from mocnn.families.base import FAMILIES
from mocnn.families.workload import workload
from mocnn.scores import speed
from mocnn.scores.runtime import open_runtime
from mocnn.search import IntegerSpace, Point, create_strategy
from mocnn.search.space import Array
from mocnn.tasks.latency import SurveyLatency
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import OPSET, trace
from mocnn_trainer.families.base import Classifier, blueprints_of
from mocnn_trainer.families.measure import measure_workload

log = logging.getLogger(__name__)

_FEWEST_NETWORKS, _EXPORTING_SHARE = 6, 0.85
_FASTER_IF_LARGER = 1.5


class _Exported(NamedTuple):
    architecture: Architecture
    flops: int
    workload: Mapping[str, int]
    calls: list[Callable[[], object]]
    """Of its float file, and then of any int8 one."""


def survey_latency(task: SurveyLatency, context: Context) -> LatencySurvey:
    began, allowed, networks = time.monotonic(), task.seconds or math.inf, []
    for network in _exported(task, context):
        networks.append(network)
        if len(networks) >= _FEWEST_NETWORKS and time.monotonic() > began + _EXPORTING_SHARE * allowed:
            break
    calls = [call for each in networks for call in each.calls]
    by_file = (
        speed.milliseconds(calls, (1 - _EXPORTING_SHARE) * allowed, context.heartbeat).reshape(len(networks), -1).T
    )

    kinds, timings = sorted({kind for each in networks for kind in each.workload}), by_file[0]
    amounts = np.array([[each.workload.get(kind, 0) for kind in kinds] for each in networks], dtype=float)
    flops = np.array([each.flops for each in networks])
    predicted, by_flops = held_out(amounts, timings), held_out(np.array([(1.0, each) for each in flops]), timings)
    float_prices, *int8_prices = (dict(zip(kinds, prices(amounts, each).tolist(), strict=True)) for each in by_file)
    return LatencySurvey(
        prices=float_prices,
        int8_prices=next(iter(int8_prices), None),
        fastest=_FASTER_IF_LARGER * (flops / by_file).max(),
        quality=LatencyStatus(
            **_quality(predicted, timings).plain(),
            processor=speed.processor(),
            networks=len(timings),
            flops_only=_quality(by_flops, timings),
        ),
        timed=[
            TimedNetwork(architecture=each.architecture, flops=each.flops, milliseconds=timing, predicted=prediction)
            for each, timing, prediction in zip(networks, timings, predicted, strict=True)
        ],
    )


def _exported(task: SurveyLatency, context: Context) -> Iterator[_Exported]:
    """They come in a random order, as time may run out."""
    family, architectures = FAMILIES[task.space.family], task.architectures or _sample(task)
    blueprint = blueprints_of(task.space, task.image_size, task.classes, task.assets or {}, context)
    if len(architectures) == 1:  # then the error is that of timing it again
        architectures *= 2
    for number, architecture in enumerate(random.Random(0).sample(architectures, len(architectures)), start=1):
        context.heartbeat()
        log.info("exporting network %d of %d", number, len(architectures))
        model = Classifier(blueprint(architecture))
        outline = family.outline(architecture, task.image_size)
        work = workload(outline) if outline else measure_workload(model, model.input_shape)
        images = torch.rand(1, *model.input_shape)
        files = [
            trace(model, model.input_shape).SerializeToString() if family.runs_users_code else _sketch(model, images)
        ]
        files += [_in_int8(files[0], images)] if task.int8 else []
        calls = [call for file in files for call in speed.onnx_calls(open_runtime(file, task.threads)).values()]
        yield _Exported(architecture, model.measure().flops, work, calls)


def _in_int8(content: bytes, images: Tensor) -> bytes:
    """A network that can't be quantised is published in float alone, so that is what is timed."""
    try:
        open_runtime(quantised := next(trials(content, images.numpy())).content)
    except Exception:  # ONNX Runtime's errors share no other base
        log.exception("quantising failed")
        return content
    return quantised


def _sketch(model: Classifier, images: Tensor) -> bytes:
    """torch's older exporter is far quicker, and the runtime makes the same of our own families' graphs."""
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d)):
        nn.init.normal_(norm.bias, std=0.1)  # or the exporter would merge the layers' equal biases
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model.eval(), (images,), file, input_names=["images"], opset_version=OPSET, dynamo=False)  # type: ignore[arg-type]
    return file.getvalue()


def prices(amounts: Array, timings: Array) -> Array:
    """None is negative, and it is the relative error that is made small."""
    shares = amounts / timings[:, None]
    units = np.maximum(shares.max(axis=0), 1e-12)
    found: Array = nnls(shares / units, np.ones(len(timings)), maxiter=10_000)[0] / units
    return found


def held_out(amounts: Array, timings: Array) -> Array:
    """Returns each network's latency by a fit to all the others."""
    others = ~np.eye(len(timings), dtype=bool)
    return np.array([row @ prices(amounts[kept], timings[kept]) for row, kept in zip(amounts, others, strict=True)])


def _quality(predicted: Array, timings: Array) -> LatencyFit:
    correlation = spearmanr(predicted, timings).statistic if np.ptp(predicted) and np.ptp(timings) else 0
    error = np.median(np.abs(predicted / timings - 1))
    return LatencyFit(median_error=round(error, 4), rank_correlation=round(correlation, 4))


def _sample(task: SurveyLatency) -> list[Architecture]:
    """They are spread evenly in log FLOPs, as a guided search's points are until it has results."""
    shapes = task.space

    def flops(point: Point) -> int:
        outline = FAMILIES[shapes.family].outline(shapes.architecture(point), task.image_size)
        assert outline, "The task brings its own sample for a family without a formula."
        return outline.cost(task.classes).flops

    space = IntegerSpace(shapes.bounds, flops, max_cost=task.most_flops)
    return list(map(shapes.architecture, iter(create_strategy("guided", space, budget=task.networks).ask, None)))
