"""Searches networks that start from random weights."""

import math

from mocnn.api.network import Architecture
from mocnn.api.training import FAST_BATCH_SIZE, FAST_RATE, FinalTraining, Training
from mocnn.documents.results import AugmentationChoice, Recipe
from mocnn.engine.state import TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.methods.base import Allowed, Method
from mocnn.search.space import IntegerSpace, Point
from mocnn.tasks.augmentation import TryAugmentations

_EPOCHS_AT_5000_IMAGES, _MIN_EPOCHS = 10, 8
_TRIAL_SHARE = 0.05


class Scratch(Method):
    """Nothing is known of a network before it is trained, and a short trial chooses the augmentation."""

    final_multiple = 3

    def epochs(self, architecture: Architecture) -> int:
        """Four times the images get half the epochs, and so twice the steps."""
        return max(round(_EPOCHS_AT_5000_IMAGES * math.sqrt(5000 / self.dataset.size("train"))), _MIN_EPOCHS)

    def fast_recipe(self, architecture: Architecture, settings: Training | FinalTraining) -> Recipe:
        trial = self.state.augmentation and self.state.augmentation.result
        return Recipe(
            name="fast",
            batch_size=settings.batch_size or FAST_BATCH_SIZE,
            learning_rate=settings.learning_rate or FAST_RATE,
            augmentation=settings.augmentation or (trial.augmentation if trial else "none"),
        )

    def favourite(self, allowed: Allowed) -> Point | None:
        """The largest is taken for the best."""
        if not allowed(start := self.costs.cheapest):
            return None
        box = IntegerSpace(self.spec.space.bounds, lambda each: self.costs.at(each).flops, allowed=allowed, start=start)
        return box.decode(box.pull_within_cap(box.encode([box.costliest])[0]))

    def set_up(self, supervisor: Supervisor) -> TaskRecord[AugmentationChoice] | None:
        state = self.state
        if self.spec.training.augmentation:
            return None
        trial = state.augmentation = state.augmentation or TaskRecord[AugmentationChoice](id="augmentation")
        if trial.is_open:
            seconds = _TRIAL_SHARE * self.budget.limit if self.spec.time_limit else None
            task = TryAugmentations(dataset_digest=self.dataset.digest, seconds=seconds, image=self.spec.trainer.image)
            supervisor.want(trial, task)
        return trial
