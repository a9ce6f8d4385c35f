"""The pretrained family's survey. It scores the whole space without training, and prepares a teacher.

One frozen pass over a sample of the training images gives features after every stage, and a linear probe scores each.
A few resolutions are probed, and the others interpolated. It reads no validation label and no test image.
"""

import logging
import math
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mocnn.documents.survey import Measurement, Survey
from mocnn.families.pretrained import Variant
from mocnn.problems import problem_of
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.context import Context
from mocnn_trainer.training.data import Images, load_dataset, load_identities
from mocnn_trainer.training.device import clock, open_device
from mocnn_trainer.transfer.costs import flops_per_second, one_thread
from mocnn_trainer.transfer.features import FeatureCache, shuffled_rows
from mocnn_trainer.transfer.invariances import choose_augmentation
from mocnn_trainer.transfer.probes import RidgeProbe
from mocnn_trainer.transfer.surveyed import SurveyedBackbone

log = logging.getLogger(__name__)

_DEFAULT_SECONDS = 720
_PROBE_SHARE = 0.29
"""The sample is sized for the planned probes to take this share of the time."""
_LATEST_PROBE_SHARE, _LATEST_EXTRA_SHARE = 0.57, 0.45
"""A planned probe, and an extra one, must end by these shares. The rest is for the teacher."""
_FEWEST_IMAGES, _MOST_IMAGES = 384, 1024
_AUGMENTATION_SIDE = 112

_HOPED_ERROR = 0.8
"""The best that can be hoped for, as a share of the best probe's error."""


class Probe(NamedTuple):
    """A probe holds a frozen network's features of the sample."""

    variant: Variant
    features: Tensor
    seconds_per_image: float


Pass = tuple[SurveyedBackbone, int]
"""A backbone, and the side of the images that go through it."""


def _pace(each: Pass) -> float:
    backbone, side = each
    return backbone.frozen_pace.seconds(side)


class Prober:
    """It spends a SurveyNetworks task's time on the probes, and then on the teacher."""

    def __init__(self, task: SurveyNetworks, context: Context) -> None:
        self._task, self._context, self._allowed = task, context, task.seconds or _DEFAULT_SECONDS
        self._began, self._problem = time.monotonic(), problem_of(task.metric)
        device = self._device = open_device(context.device)
        self._dataset = load_dataset(task.dataset_digest, context)
        self._images = Images.with_unlabelled(self._dataset, context, device)
        self._training_images = self._dataset.size("train")
        began, busy = time.monotonic(), time.thread_time()
        with one_thread():  # single images gain nothing from more, and on a busy machine threads wait for each other
            self._backbones = {
                name: SurveyedBackbone(name, task, self._dataset, context) for name in task.space.backbones or ()
            }
        self._core_share = self._speed_up = 1.0
        if device.type == "cpu":
            self._core_share = (time.thread_time() - busy) / (time.monotonic() - began)
            self._speed_up = self._core_share * math.sqrt(torch.get_num_threads())  # a guess, until a probe is timed
        self._sample = shuffled_rows(self._training_images, seed=0)[: self._sample_size()]
        identities = load_identities(self._dataset, "train", context)
        scenes = torch.arange(self._training_images) if identities is None else torch.tensor(identities["scene"].copy())
        self._labels, self._scenes = self._images.labels[self._sample], scenes[self._sample].to(device)

    def run(self) -> Survey:
        found = self._recall(self._task.earlier) or self._probe_and_teach()
        teacher, space = Variant.of(found.teacher) if found.teacher else None, self._task.space
        curves = (each.scores_at(side) for each in self._backbones.values() for side in each.scores)
        hoped = 1 - _HOPED_ERROR * (1 - max(map(max, curves)))
        points = product(*(range(len(values)) for values in space.choices.values()))
        variants = (Variant.of(space.architecture(point)) for point in points)
        found.networks = [self._measurement(variant, hoped, teacher) for variant in variants if self._exists(variant)]
        found.flops_per_second = float(f"{flops_per_second():.2g}")
        return found

    def _recall(self, earlier: Survey | None) -> Survey | None:
        """An earlier survey stands, if there is time for its teacher to see the images that are new to it."""
        if not earlier or not earlier.teacher:
            return None
        variant = Variant.of(earlier.teacher)
        backbone = self._backbones[variant.backbone]
        features, rows = self._cache(variant).inherited(backbone.backbone.widths[-1 - variant.dropped_stages])
        if not self._fits(self._seconds(backbone, variant.resolution or 0, len(rows)), share=1):
            return None
        self._complete(variant, features, rows)
        for name, each in self._backbones.items():
            each.scores = earlier.scores[name]
        return earlier.model_copy()

    def _probe_and_teach(self) -> Survey:
        probes = list(self._probe_all())
        augmentation = self._choose_augmentation(probes)
        teacher = self._prepare_teacher(probes)
        is_complete = len(self._sample) == min(self._training_images, _MOST_IMAGES) and all(
            len(each.scores) == len(each.sides_to_probe) for each in self._backbones.values()
        )
        has_best_teacher = teacher == max(probes, key=self._score).variant
        return Survey(
            networks=[],
            scores={name: each.scores for name, each in self._backbones.items()},
            teacher=teacher and teacher.architecture,
            augmentation=augmentation,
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
        """Returns those that are planned for, and those at each backbone's largest side, which cost as much again."""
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
        """It takes the quickest first, while time lasts. Every backbone is probed at least once."""
        for passes, share in zip(self._passes(), (_LATEST_PROBE_SHARE, _LATEST_EXTRA_SHARE), strict=True):
            for backbone, side in passes:
                if not backbone.scores or self._fits(self._seconds(backbone, side, len(self._sample)), share):
                    yield from self._probe(backbone, side)

    def _probe(self, backbone: SurveyedBackbone, side: int) -> Iterator[Probe]:
        count, began = len(self._sample), clock(self._device)
        by_depth = backbone.extractor.by_depth(self._images, self._sample, side, backbone.depths)
        seconds_per_image = (clock(self._device) - began) / count
        self._speed_up = backbone.frozen_pace.seconds(side) / seconds_per_image
        scores = backbone.scores[side] = [self._held_out_score(features) for features in by_depth]
        log.info("probed %s at %d pixels on %d images: %.3f at best", backbone.name, side, count, max(scores))
        for dropped, features in enumerate(by_depth):
            variant = Variant(backbone=backbone.name, dropped_stages=dropped, resolution=side, fine_tune=False)
            yield Probe(variant, features, seconds_per_image)

    def _ridge(self, features: Tensor) -> RidgeProbe:
        return RidgeProbe(features, self._labels, self._scenes, len(self._dataset.classes), self._task.metric)

    def _held_out_score(self, features: Tensor) -> float:
        return self._problem.score(self._labels.cpu().numpy(), self._ridge(features).outputs)

    def _choose_augmentation(self, probes: list[Probe]) -> str:
        """It goes by the quickest backbone, at its best depth."""
        backbone = min(self._backbones.values(), key=lambda each: each.frozen_pace.seconds(_AUGMENTATION_SIDE))
        side = min(backbone.scores, key=lambda side: abs(side - _AUGMENTATION_SIDE))
        at_side = (each for each in probes if (each.variant.backbone, each.variant.resolution) == (backbone.name, side))
        variant, features, _ = max(at_side, key=self._score)
        extract = partial(
            backbone.extractor.without_last(variant.dropped_stages).last, self._images, self._sample, side
        )
        return choose_augmentation(self._problem, self._ridge(features), self._labels, extract)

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
        features = sampled.new_empty(len(self._images), sampled.shape[1])
        features[self._sample] = sampled
        self._complete(variant, features, others)
        return variant

    def _complete(self, teacher: Variant, features: Tensor, rows: Tensor) -> None:
        """Fills in these rows of the teacher's features, and stores them."""
        log.info("the teacher is %s", teacher.architecture)
        if len(rows):
            extractor = self._backbones[teacher.backbone].extractor.without_last(teacher.dropped_stages)
            features[rows] = extractor.last(self._images, rows, teacher.resolution or 0)
        self._cache(teacher).save(features)

    def _cache(self, variant: Variant) -> FeatureCache:
        return FeatureCache(variant, self._task.assets[variant.backbone], self._dataset, self._context)

    def _exists(self, variant: Variant) -> bool:
        """A pruned network has to be fine-tuned, and to keep a block that can be pruned."""
        backbone, side, dropped = self._backbones[variant.backbone], variant.resolution or 0, variant.dropped_stages
        if (side, variant.width) not in backbone.costs or dropped >= backbone.depths:
            return False
        own, whole = (backbone.costs[side, width][dropped].parameters for width in (variant.width, 1))
        return variant.width == 1 or (variant.fine_tune and own < whole)

    def _measurement(self, variant: Variant, hoped: float, teacher: Variant | None) -> Measurement:
        backbone, side, dropped = self._backbones[variant.backbone], variant.resolution or 0, variant.dropped_stages
        scores, costs = backbone.scores_at(side), backbone.costs[side, variant.width][dropped]
        if variant.fine_tune:
            expected = backbone.expected_if_tuned(variant, hoped)
            seconds = self._training_images * backbone.step_seconds(variant)
        else:
            images = 0 if variant == teacher else len(self._images) - self._dataset.unlabelled
            expected = scores[dropped]
            seconds = backbone.extractor.seconds(images, backbone.frozen_pace.seconds(side, dropped))
        return Measurement(
            architecture=variant.architecture,
            **costs._asdict(),
            probe_accuracy=round(scores[dropped], 4),
            expected_accuracy=round(expected, 4),
            epoch_seconds=round(seconds / self._core_share, 2),
        )


def survey(task: SurveyNetworks, context: Context) -> Survey:
    return Prober(task, context).run()
