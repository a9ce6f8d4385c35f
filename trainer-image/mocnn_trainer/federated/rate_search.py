"""Moves the range of the sites' learning rate when it lies far from where it should.

An agent judges a rate by comparing rounds, which takes too many of them to cross a factor of thirty. But one round's
update, tried at several lengths, shows at once whether the sites went much too far or not nearly far enough.
"""

from typing import NamedTuple

from mocnn.api.base import Model

_MOVE = 3
_REACH = _MOVE**5
_PATIENCE_ROUNDS = 8
_BLOW_UP = 8


class Probes(NamedTuple):
    """It holds a figure for each of three steps along one update."""

    short: float
    plain: float
    long: float


def overshoots(losses: Probes, *, has_batch_norm: bool) -> bool:
    """Returns whether a first step was much too long, which can kill units while the loss still looks plausible.

    Batch-norm statistics are still far off after one round, which can favour the short step at any rate.
    """
    return losses.short < losses.plain and (not has_batch_norm or losses.long > _BLOW_UP * losses.plain)


STEP_LENGTHS = Probes(short=1 / _MOVE, plain=1, long=_MOVE)


class RateSearch(Model):
    """It finds the factor on the sites' rate. Steps are probed until it has stood still for a few rounds."""

    factor: float = 1
    still_rounds: int = 0

    @property
    def is_probing(self) -> bool:
        return self.still_rounds < _PATIENCE_ROUNDS

    @property
    def can_lower(self) -> bool:
        return self.factor / _MOVE >= 1 / _REACH

    def lower(self) -> None:
        if self.can_lower:
            self.factor, self.still_rounds = self.factor / _MOVE, 0

    def observe(self, losses: Probes) -> None:
        if losses.long < min(losses.plain, losses.short) and self.factor * _MOVE <= _REACH:
            self.factor, self.still_rounds = self.factor * _MOVE, 0
        else:
            self.still_rounds += 1
