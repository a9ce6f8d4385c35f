"""Average precision, and how sure it is."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mocnn.scores.accuracy import Labels, Z

Weights = NDArray[np.float64]
"""How much each image counts."""

_RESAMPLES = 500


class Ranking:
    """A ranking orders the images for each class once, so that it can be scored under many weights."""

    def __init__(self, truth: NDArray[np.uint8], outputs: NDArray[np.float32]) -> None:
        self._order = np.argsort(-outputs.T, axis=1)
        ranked = np.take_along_axis(-outputs.T, self._order, axis=1)
        self._is_present = np.take_along_axis(truth.T, self._order, axis=1).astype(bool)
        self._classes, self._places = np.nonzero(self._is_present)
        # No threshold can part images with the same output, so each has the precision of the last of them.
        last_of_tie = np.stack([np.searchsorted(row, row, side="right") - 1 for row in ranked])
        self._cuts = last_of_tie[self._classes, self._places]

    def average_precisions(self, weights: Weights | None = None) -> NDArray[np.float64]:
        """Returns each class's mean precision at the images that have it. It is NaN if none has."""
        ranked = np.ones(self._order.shape) if weights is None else weights[self._order]
        found, answered = (each.cumsum(axis=1) for each in (ranked * self._is_present, ranked))
        precisions = found[self._classes, self._cuts] / answered[self._classes, self._cuts]
        sums = np.bincount(self._classes, precisions * ranked[self._classes, self._places], len(ranked))
        return np.asarray(sums / np.where(found[:, -1] > 0, found[:, -1], np.nan))

    def mean(self, weights: Weights | None = None) -> float:
        """Returns the mean over the classes that some image has."""
        return float(np.nanmean(self.average_precisions(weights))) if len(self._classes) else 0.0


def interval(truth: NDArray[np.uint8], outputs: NDArray[np.float32], scenes: Labels) -> tuple[float, float]:
    """Returns the 95% interval of the mean average precision."""
    ranking, steps = Ranking(truth, outputs), _steps(truth, scenes)
    low, high = _bootstrap(ranking.mean, scenes, steps)
    # An image counts in its own precision, which flatters a class that few have.
    return max(0.0, low - (1 - ranking.mean()) * float(steps.sum())), min(1.0, high)


def gain_interval(
    truth: NDArray[np.uint8], before: NDArray[np.float32], after: NDArray[np.float32], scenes: Labels
) -> tuple[float, float]:
    """Returns the 95% interval of a change in mean average precision on the same images."""
    old, new = Ranking(truth, before), Ranking(truth, after)
    low, high = _bootstrap(lambda weights: new.mean(weights) - old.mean(weights), scenes, _steps(truth, scenes))
    return max(-1.0, low), min(1.0, high)


def _steps(truth: NDArray[np.uint8], scenes: Labels) -> NDArray[np.float64]:
    """Returns, for each class that some image has, how far one more scene of it could move the mean."""
    counts = np.array([len(np.unique(scenes[column > 0])) for column in truth.T if column.any()], float)
    return np.asarray(1 / (counts + 1) / len(counts))


def _bootstrap(
    statistic: Callable[[Weights], float], scenes: Labels, steps: NDArray[np.float64]
) -> tuple[float, float]:
    """It is a Bayesian bootstrap over scenes (Rubin, 1981), in which no rare class ever drops out.

    Weights can't show a mistake that no image made, so it is widened by a step in each class.
    """
    rng, (distinct, scene_of) = np.random.default_rng(0), np.unique(scenes, return_inverse=True)
    resampled = [statistic(rng.exponential(size=len(distinct))[scene_of]) for _ in range(_RESAMPLES)]
    estimate = statistic(np.ones(len(scenes)))
    below, above = np.hypot(np.quantile(resampled, [0.025, 0.975]) - estimate, Z * np.linalg.norm(steps)).tolist()
    return estimate - below, estimate + above
