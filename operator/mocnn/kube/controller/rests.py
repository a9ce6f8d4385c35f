"""Spares a resource the passes that could change nothing."""

import time

from mocnn.kube.controller.workers import Key

_LONGEST_SECONDS = 300


class Rests:
    """While nothing runs, a pass over the same inputs would come to the same status."""

    def __init__(self) -> None:
        self._rests: dict[Key, tuple[object, float]] = {}

    def begin(self, key: Key, inputs: object) -> None:
        self._rests[key] = inputs, time.monotonic() + _LONGEST_SECONDS

    def end(self, key: Key) -> None:
        self._rests.pop(key, None)

    def holds(self, key: Key, inputs: object) -> bool:
        rested_on, until = self._rests.get(key, (None, 0))
        return rested_on == inputs and time.monotonic() < until
