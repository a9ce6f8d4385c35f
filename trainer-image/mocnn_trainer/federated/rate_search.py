"""Moves the range of the sites' learning rate when it lies far from where it should.

An agent judges a rate by comparing rounds, which takes too many of them to cross a factor of thirty. But one round's
update, tried at several lengths, shows at once whether the sites went much too far or not nearly far enough.
"""

from typing import NamedTuple

from mocnn.api.base import Model

_MOVE = 3
_REACH = _MOVE**5
_PATIENCE_ROUNDS = 5


class Probes(NamedTuple):
    """A figure for each of three steps along one update."""

    short: float
    plain: float
    long: float


STEP_LENGTHS = Probes(short=0.25, plain=1, long=4)


class RateSearch(Model):
    """The factor on the sites' rate. Steps are probed until it has stood still for a few rounds."""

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

    def observe(self, rewards: Probes) -> None:
        if rewards.long > max(rewards.plain, rewards.short) and self.factor * _MOVE <= _REACH:
            self.factor, self.still_rounds = self.factor * _MOVE, 0
        else:
            self.still_rounds += 1
