"""Pruners judge, from a short but complete training, whether a point is worth a full one. They suit any strategy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import median, stdev
from typing import NamedTuple


class Trial(NamedTuple):
    """A point's cost, its accuracy after a short training and, if it has had one, after a full training."""

    cost: float
    short: float
    full: float | None = None


class Pruner(ABC):
    """Keeps no state: it is given the earlier trials each time."""

    @abstractmethod
    def should_prune(self, trial: Trial, earlier: Sequence[Trial]) -> bool: ...

    def estimate(self, trial: Trial, earlier: Sequence[Trial]) -> float:
        """What to tell the strategy of a pruned point: its short score, plus what a full training usually adds."""
        return min(1, max(0, trial.short + median(_gains(earlier) or [0])))


class FrontPruner(Pruner):
    """Prunes a point whose short score is well below that of a fully trained point that costs no more.

    The margin is measured: it is `deviations` times the spread of what a full training adds to a short one.
    """

    def __init__(self, deviations: float = 1, startup_trials: int = 5) -> None:
        """Nothing is pruned until `startup_trials` points have both scores."""
        if startup_trials < 2:
            raise ValueError(f"startup_trials must be at least 2, not {startup_trials}")
        self._deviations, self._startup_trials = deviations, startup_trials

    def should_prune(self, trial: Trial, earlier: Sequence[Trial]) -> bool:
        gains = _gains(earlier)
        rivals = [each.short for each in earlier if each.full is not None and each.cost <= trial.cost]
        if len(gains) < self._startup_trials or not rivals:
            return False
        return trial.short + self._deviations * stdev(gains) < max(rivals)


def _gains(trials: Sequence[Trial]) -> list[float]:
    return [trial.full - trial.short for trial in trials if trial.full is not None]
