"""What a survey knows of one backbone: its costs, its pace, and what its probes promise."""

import logging
import math
from contextlib import suppress

import numpy as np
import torch
from numpy.polynomial import polynomial
from scipy.special import expit, logit

from mocnn.api.errors import InputError
from mocnn.documents.dataset import Dataset
from mocnn.families.pretrained import Variant
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.context import Context
from mocnn_trainer.families.pretrained import load_backbone
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.device import inference_precision
from mocnn_trainer.transfer.costs import Pace, StageCosts, count_costs
from mocnn_trainer.transfer.features import Extractor
from mocnn_trainer.transfer.tuning import fixed_stages, training_precision

log = logging.getLogger(__name__)

_PROBED_SIDES = 48, 72, 112, 160, 224, 288
_FINE_TUNING_GAIN = 0.65
"""The share of the way from its probe to the best that can be hoped for, which a network goes when fine-tuned."""
_OWN_DEPTH_WEIGHT = 0.4
"""A probe underrates narrow, early stages. So the score of the backbone's best depth makes up the rest."""
_NARROWNESS, _ENOUGH_CHANNELS = 0.5, 96
"""Pruning, and a last stage of fewer channels than that, each lower the odds of a right answer by this power."""
_BACKWARD = {True: 2.5, False: 4.5}
"""A backward pass, in forward ones, by whether dense products fill it. In a light network on a CPU they don't."""
_RISING_SHARE = 0.8
"""A training's rising resolution leaves this share of the time that its full one would take."""


class SurveyedBackbone:
    """It is measured when it is made, and the survey then fills in its probes' scores."""

    def __init__(self, name: str, task: SurveyNetworks, dataset: Dataset, context: Context) -> None:
        assert task.space.resolution
        self.name, self.sides = name, task.space.resolution.values
        log.info("measuring %s at %d resolutions", name, len(self.sides))
        backbone = load_backbone(name, asset_file(task.assets[name], context))
        self.depths = min(len(task.space.choices["droppedStages"]), len(backbone.stages))
        self.costs: dict[tuple[int, float], list[StageCosts]] = {}
        """By side and width."""
        by_width = {1.0: backbone}
        with suppress(InputError):
            by_width |= {width: backbone.narrowed(width) for width in task.space.widths or ()}
        self.extractor = Extractor(backbone, context)
        for side in self.sides:
            context.heartbeat()
            try:
                counted = count_costs(by_width, side, len(dataset.classes), self.depths)
                self.costs |= {(side, width): costs for width, costs in counted.items()}
            except (torch.OutOfMemoryError, torch.AcceleratorError):
                raise
            except RuntimeError as error:
                log.info("%s can't take %d pixels: %s", name, side, error)
        if not self.costs:
            raise InputError("InvalidModel", f"{name} takes none of the sides in space.resolution. Raise its max.")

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
        """They are for one image. The stages that stay fixed take only a forward pass."""
        side, kept = variant.resolution or 0, self.backbone.without_last(variant.dropped_stages)
        forward, fixed = self.training_pace.seconds(side, variant.dropped_stages), fixed_stages(kept, variant.width)
        untuned = self.training_pace.seconds(side, len(self.backbone.stages) - fixed) if fixed else 0
        return _RISING_SHARE * (forward + self._backward * (forward - untuned)) * (1 + variant.width) / 2

    def nearest_side(self, wanted: int) -> int:
        return min((side for side, _ in self.costs), key=lambda side: abs(side - wanted))

    def scores_at(self, side: int) -> list[float]:
        """They come from a curve through the probes, which evens out their noise.

        It is level beyond the sides probed.
        """
        probed = list(self.scores)
        degree = min(2, len(probed) // 2)
        curves = polynomial.polyfit(np.log(probed), list(self.scores.values()), degree)
        at = math.log(np.clip(side, min(probed), max(probed)))
        return [float(np.clip(polynomial.polyval(at, curve), 0, 1)) for curve in curves.T]

    def expected_if_tuned(self, variant: Variant, hoped: float) -> float:
        scores, dropped = self.scores_at(variant.resolution or 0), variant.dropped_stages
        probed = _OWN_DEPTH_WEIGHT * max(scores[dropped:]) + (1 - _OWN_DEPTH_WEIGHT) * max(scores)
        breadth = variant.width * min(1, self.backbone.widths[-1 - dropped] / _ENOUGH_CHANNELS)
        start = float(expit(logit(probed) + _NARROWNESS * math.log(breadth)))
        return start + _FINE_TUNING_GAIN * (hoped - start)
