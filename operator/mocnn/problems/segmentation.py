"""Each voxel of a volume has exactly one class."""

import numpy as np

from mocnn.problems.base import Outputs, Problem, Targets
from mocnn.volumes.dice import dice_by_class, mean_dice


class Segmentation(Problem):
    """It takes one volume at a time. The outputs have their classes first, and a target is a mask."""

    def answers(self, probabilities: Outputs) -> Targets:
        # Slice by slice, as NumPy copies what it searches.
        return np.stack([each.argmax(axis=0).astype(np.uint8) for each in probabilities.swapaxes(0, 1)])

    def score(self, truth: Targets, outputs: Outputs) -> float:
        return mean_dice([dice_by_class(self.answers(outputs), truth)])

    def is_blank(self, truth: Targets, outputs: Outputs) -> bool:
        """A healthy volume that is rightly left blank is not counted, or a model that marks nothing would do well."""
        return not (truth.any() or self.answers(outputs).any())
