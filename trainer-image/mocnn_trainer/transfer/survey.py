"""The pretrained family's survey. It scores the whole space without training, and prepares a teacher.

One frozen pass over a sample of the training images gives features after every stage, and a linear probe scores each.
A few resolutions are probed, and the others interpolated. It reads no validation label and no test image.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial import polynomial
from scipy.special import expit, logit
from torch import Tensor

from mocnn.api.errors import InputError
from mocnn.documents.dataset import Dataset
from mocnn.documents.survey import Measurement, Survey
from mocnn.families.pretrained import DROPPED_STAGES, Variant
from mocnn.scores import score
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.context import Context
from mocnn_trainer.families.pretrained import load_backbone
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.data import Images, load_dataset, load_identities
from mocnn_trainer.training.device import inference_precision, open_device
from mocnn_trainer.transfer.costs import (
    Pace,
    StageCosts,
    count_costs,
    flops_per_second,
    one_thread,
)
from mocnn_trainer.transfer.features import Extractor, FeatureCache, shuffled_rows
from mocnn_trainer.transfer.invariances import choose_augmentation
from mocnn_trainer.transfer.probes import RidgeProbe
from mocnn_trainer.transfer.tuning import fixed_stages, training_precision

log = logging.getLogger(__name__)

_DEFAULT_SECONDS = 600
_PROBE_SHARE = 0.35
"""Of the time. The rest is for the teacher."""
_LATEST_PROBE_SHARE = 0.7
_PROBED_SIDES = 48, 72, 112, 160, 224
_FEWEST_IMAGES, _MOST_IMAGES = 384, 1024
_AUGMENTATION_SIDE = 112

_FINE_TUNING_GAIN = 0.65
"""The share of the way from its probe to the best that can be hoped for, which a network goes when fine-tuned."""
_HOPED_ERROR = 0.8
"""The best that can be hoped for, as a share of the best probe's error."""
_OWN_DEPTH_WEIGHT = 0.4
"""A probe underrates narrow, early stages. So the score of the backbone's best depth makes up the rest."""
_NARROWNESS, _ENOUGH_CHANNELS = 0.55, 96
"""Pruning, and a last stage of fewer channels than that, each lower the odds of a right answer by this power."""
_BACKWARD = {True: 2.5, False: 4.5}
"""A backward pass, in forward ones, by whether dense products fill it. In a light network on a CPU they don't."""
_RISING_SHARE = 0.8
"""A training's rising resolution leaves this share of the time that its full one would take."""


class Probe(NamedTuple):
    """A frozen network's features of the sample."""

    variant: Variant
    features: Tensor
    seconds_per_image: float


class SurveyedBackbone:
    """What the survey knows of one backbone."""

    def __init__(self, name: str, task: SurveyNetworks, dataset: Dataset, context: Context) -> None:
        assert task.space.resolution
        self.name, self.sides = name, task.space.resolution.values
        log.info("measuring %s at %d resolutions", name, len(self.sides))
        backbone = load_backbone(name, asset_file(task.assets[name], context))
        self.depths = min(len(DROPPED_STAGES), len(backbone.stages))
        self.costs: dict[tuple[int, float], list[StageCosts]] = {}
        """By side and width."""
        by_width = {1.0: backbone}
        with suppress(InputError):
            by_width |= {width: backbone.narrowed(width) for width in task.space.widths or ()}
        for side in self.sides:
            context.heartbeat()
            try:
                counted = count_costs(by_width, side, len(dataset.classes), with_workload=task.with_workload)
                self.costs |= {(side, width): costs for width, costs in counted.items()}
            except RuntimeError as error:
                log.info("%s can't take %d pixels: %s", name, side, error)
        if not self.costs:
            raise InputError("InvalidModel", f"{name} takes none of the sides in space.resolution. Raise its max.")

        self.extractor = Extractor(backbone, context)
        half = inference_precision(torch.device(context.device))
        self.frozen_pace = Pace(backbone.stages, half)
        precision = training_precision(backbone, half)
        self.training_pace = self.frozen_pace if precision == half else Pace(backbone.stages, precision)
        self.backbone, self._backward = backbone, _BACKWARD[backbone.is_heavy or context.device != "cpu"]
        self.scores: dict[int, list[float]] = {}
        """By side, and then by the number of stages dropped."""

    @property
    def sides_to_probe(self) -> list[int]:
        return sorted({self.nearest_side(wanted) for wanted in _PROBED_SIDES})

    def step_seconds(self, variant: Variant) -> float:
        """For one image. The stages that stay fixed take only a forward pass."""
        side, kept = variant.resolution or 0, self.backbone.without_last(variant.dropped_stages)
        forward, fixed = self.training_pace.seconds(side, variant.dropped_stages), fixed_stages(kept, variant.width)
        untuned = self.training_pace.seconds(side, len(self.backbone.stages) - fixed) if fixed else 0
        return (forward + self._backward * (forward - untuned)) * (1 + variant.width) / 2

    def nearest_side(self, wanted: int) -> int:
        return min((side for side, _ in self.costs), key=lambda side: abs(side - wanted))

    def scores_at(self, side: int) -> list[float]:
        """From a curve through the probes, which evens out their noise. It is level beyond the sides probed."""
        probed = list(self.scores)
        degree = min(2, len(probed) // 2)
        curves = polynomial.polyfit(np.log(probed), list(self.scores.values()), degree)
        at = math.log(np.clip(side, min(probed), max(probed)))
        return [float(np.clip(polynomial.polyval(at, curve), 0, 1)) for curve in curves.T]


Pass = tuple[SurveyedBackbone, int]
"""A backbone, and the side of the images that go through it."""


def _pace(each: Pass) -> float:
    backbone, side = each
    return backbone.frozen_pace.seconds(side)


class Prober:
    """Spends a SurveyNetworks task's time on the probes, and then on the teacher."""

    def __init__(self, task: SurveyNetworks, context: Context) -> None:
        self._task, self._context, self._allowed = task, context, task.seconds or _DEFAULT_SECONDS
        self._began = time.monotonic()
        device = open_device(context.device)
        self._dataset = load_dataset(task.dataset_digest, context)
        self._images = Images.with_unlabelled(self._dataset, context, device)
        self._training_images = sum(self._dataset.counts["train"])
        clock, busy = time.monotonic(), time.thread_time()
        with one_thread():  # single images gain nothing from more, and on a busy machine threads wait for each other
            self._backbones = {
                name: SurveyedBackbone(name, task, self._dataset, context) for name in task.space.backbones or ()
            }
        self._core_share = self._speed_up = 1.0
        if device.type == "cpu":
            self._core_share = (time.thread_time() - busy) / (time.monotonic() - clock)
            self._speed_up = self._core_share * math.sqrt(torch.get_num_threads())  # a guess, until a probe is timed
        self._sample = shuffled_rows(self._training_images, seed=0)[: self._sample_size()]
        identities = load_identities(self._dataset, "train", context)
        scenes = torch.arange(self._training_images) if identities is None else torch.tensor(identities["scene"].copy())
        self._labels, self._scenes = self._images.labels[self._sample], scenes[self._sample].to(device)

    def run(self) -> Survey:
        probes = list(self._probe_all())
        augmentation = self._choose_augmentation(probes)
        teacher = self._prepare_teacher(probes)
        hoped = 1 - _HOPED_ERROR * (1 - max(map(self._score, probes)))
        space = self._task.space
        points = product(*(range(len(values)) for values in space.choices.values()))
        variants = (Variant.of(space.architecture(point)) for point in points)
        networks = [self._measurement(variant, hoped, teacher) for variant in variants if self._exists(variant)]
        if not networks:
            raise InputError("InvalidModel", "None of space.backbones can be pruned. Add 1 to space.widths.")
        is_complete = len(self._sample) == min(self._training_images, _MOST_IMAGES) and all(
            len(each.scores) == len(each.sides_to_probe) for each in self._backbones.values()
        )
        has_best_teacher = teacher == max(probes, key=self._score).variant
        return Survey(
            networks=networks,
            teacher=teacher and teacher.architecture,
            augmentation=augmentation,
            flops_per_second=float(f"{flops_per_second():.2g}"),
            cut_short_at=None if is_complete and has_best_teacher else self._task.seconds,
        )

    def _seconds(self, backbone: SurveyedBackbone, side: int, images: int) -> float:
        return images * backbone.frozen_pace.seconds(side) / self._speed_up

    def _fits(self, seconds: float, share: float) -> bool:
        return time.monotonic() + seconds <= self._began + share * self._allowed

    def _score(self, probe: Probe) -> float:
        variant = probe.variant
        return self._backbones[variant.backbone].scores_at(variant.resolution or 0)[variant.dropped_stages]

    def _passes(self) -> tuple[list[Pass], list[Pass]]:
        """Those that are planned for, and those at each backbone's largest side, which cost as much again."""
        planned, extra = [], []
        for backbone in self._backbones.values():
            passes = [(backbone, side) for side in backbone.sides_to_probe]
            if len(passes) > 1:
                extra.append(passes.pop())
            planned += passes
        return sorted(planned, key=_pace), sorted(extra, key=_pace)

    def _sample_size(self) -> int:
        per_image = sum(self._seconds(backbone, side, images=1) for backbone, side in self._passes()[0])
        return min(max(int(_PROBE_SHARE * self._allowed / per_image), _FEWEST_IMAGES), _MOST_IMAGES)

    def _probe_all(self) -> Iterator[Probe]:
        """The quickest first, while time lasts. Every backbone is probed at least once."""
        for passes, share in zip(self._passes(), (_LATEST_PROBE_SHARE, _PROBE_SHARE), strict=True):
            for backbone, side in passes:
                if not backbone.scores or self._fits(self._seconds(backbone, side, len(self._sample)), share):
                    yield from self._probe(backbone, side)

    def _probe(self, backbone: SurveyedBackbone, side: int) -> Iterator[Probe]:
        count, began = len(self._sample), time.monotonic()
        by_depth = backbone.extractor.by_depth(self._images, self._sample, side, backbone.depths)
        seconds_per_image = (time.monotonic() - began) / count
        self._speed_up = backbone.frozen_pace.seconds(side) / seconds_per_image
        scores = backbone.scores[side] = [self._held_out_score(features) for features in by_depth]
        log.info("probed %s at %d pixels on %d images: %.3f at best", backbone.name, side, count, max(scores))
        for dropped, features in enumerate(by_depth):
            variant = Variant(backbone=backbone.name, dropped_stages=dropped, resolution=side, fine_tune=False)
            yield Probe(variant, features, seconds_per_image)

    def _ridge(self, features: Tensor) -> RidgeProbe:
        return RidgeProbe(features, self._labels, self._scenes, self._task.metric)

    def _held_out_score(self, features: Tensor) -> float:
        return score(self._labels.cpu().numpy(), self._ridge(features).answers.cpu().numpy(), self._task.metric)

    def _choose_augmentation(self, probes: list[Probe]) -> str:
        """By the quickest backbone, at its best depth."""
        backbone = min(self._backbones.values(), key=lambda each: each.frozen_pace.seconds(_AUGMENTATION_SIDE))
        side = min(backbone.scores, key=lambda side: abs(side - _AUGMENTATION_SIDE))
        at_side = (each for each in probes if (each.variant.backbone, each.variant.resolution) == (backbone.name, side))
        variant, features, _ = max(at_side, key=self._score)
        extract = partial(
            backbone.extractor.without_last(variant.dropped_stages).last, self._images, self._sample, side
        )
        return choose_augmentation(self._ridge(features), self._labels, extract)

    def _prepare_teacher(self, probes: list[Probe]) -> Variant | None:
        """Stores the features of the best network for which the other images fit in the time that is left."""
        others = torch.from_numpy(np.setdiff1d(np.arange(len(self._images)), self._sample))
        extractors = {name: backbone.extractor for name, backbone in self._backbones.items()}
        affordable = [
            probe
            for probe in probes
            if self._fits(extractors[probe.variant.backbone].seconds(len(others), probe.seconds_per_image), share=1)
        ]
        if not affordable:
            return None
        variant, sampled, _ = max(affordable, key=self._score)
        log.info("the teacher is %s", variant.architecture)
        extractor = extractors[variant.backbone].without_last(variant.dropped_stages)
        features = sampled.new_empty(len(self._images), sampled.shape[1])
        features[self._sample] = sampled
        features[others] = extractor.last(self._images, others, variant.resolution or 0)
        FeatureCache(variant, self._task.assets[variant.backbone], self._dataset, self._context).save(features)
        return variant

    def _exists(self, variant: Variant) -> bool:
        """A pruned network has to be fine-tuned."""
        backbone = self._backbones[variant.backbone]
        is_built = (variant.resolution, variant.width) in backbone.costs and variant.dropped_stages < backbone.depths
        return is_built and (variant.fine_tune or variant.width == 1)

    def _measurement(self, variant: Variant, hoped: float, teacher: Variant | None) -> Measurement:
        backbone, side, dropped = self._backbones[variant.backbone], variant.resolution or 0, variant.dropped_stages
        scores, costs = backbone.scores_at(side), backbone.costs[side, variant.width][dropped]
        if variant.fine_tune:
            start = _OWN_DEPTH_WEIGHT * max(scores[dropped:]) + (1 - _OWN_DEPTH_WEIGHT) * max(scores)
            channels = backbone.backbone.widths[-1 - dropped]
            start = float(
                expit(logit(start) + _NARROWNESS * math.log(variant.width * min(1, channels / _ENOUGH_CHANNELS)))
            )
            expected = start + _FINE_TUNING_GAIN * (hoped - start)
            seconds = _RISING_SHARE * self._training_images * backbone.step_seconds(variant)
        else:
            expected = scores[dropped]
            labelled = len(self._images) - self._dataset.unlabelled
            seconds = (
                0
                if variant == teacher
                else backbone.extractor.seconds(labelled, backbone.frozen_pace.seconds(side, dropped))
            )
        return Measurement(
            architecture=variant.architecture,
            **costs._asdict(),
            probe_accuracy=round(scores[dropped], 4),
            expected_accuracy=round(expected, 4),
            epoch_seconds=round(seconds / self._core_share, 2),
        )


def survey(task: SurveyNetworks, context: Context) -> Survey:
    return Prober(task, context).run()
