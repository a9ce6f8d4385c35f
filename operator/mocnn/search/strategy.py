"""The contract that all strategies share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from mocnn.search.space import IntegerSpace, Point


class Strategy(ABC):
    """Proposes points, never the same one twice.

    Whenever no result is awaited, the next points are already queued. So an empty queue then means the end.
    """

    quick_asks: ClassVar[int] = 2000
    """About how many calls of `ask` fit into a few seconds."""

    def __init__(self, *, space: IntegerSpace, budget: int, seed: int, population: int) -> None:
        for name, value in (("budget", budget), ("population", population)):
            if value < 1:
                raise ValueError(f"{name} must be at least 1, not {value}")
        self.space = space
        self.budget = budget
        self.population = population
        self.generation = 0
        self._rng = np.random.default_rng(seed)
        self._queue: list[Point] = []
        self._pending: set[Point] = set()
        self._results: dict[Point, float | None] = {}
        self._seconds: dict[Point, float] = {}

    def ask(self) -> Point | None:
        """A new point, or None: either results are needed first, or the strategy is `finished`."""
        self._refill()
        if not self._queue:
            return None
        point = self._queue.pop()
        self._pending.add(point)
        return point

    def has_taken(self, point: Point) -> bool:
        return point in self._pending or point in self._results

    def claim(self, point: Point) -> None:
        """Take a point of your own choosing, as if `ask` had given it."""
        point = tuple(point)
        if self.has_taken(point):
            raise ValueError(f"point {point} was asked for already")
        self._queue = [each for each in self._queue if each != point]
        self._pending.add(point)

    def tell(self, point: Point, accuracy: float | None, seconds: float | None = None) -> None:
        """Report a point's accuracy as a fraction, or None if its training failed, and optionally how long it took."""
        point = tuple(point)
        if point not in self._pending:
            raise ValueError(f"point {point} was not asked for, or was told already")
        if accuracy is not None and not 0 <= accuracy <= 1:
            raise ValueError(f"accuracy must be from 0 to 1, or None for a failed training, not {accuracy}")
        if seconds is not None and not 0 <= seconds < math.inf:
            raise ValueError(f"seconds must be finite and not negative, not {seconds}")
        self._pending.remove(point)
        self._results[point] = None if accuracy is None else float(accuracy)
        if accuracy is not None and seconds is not None:
            self._seconds[point] = float(seconds)
        self.look_ahead()

    def look_ahead(self) -> None:
        """Queue the next points if no result is awaited. `create_strategy` and `tell` do this."""
        if not self._pending:
            self._refill()

    @property
    def finished(self) -> bool:
        return not self._pending and not self._queue

    @property
    def remaining(self) -> int:
        """At most this many results are still to come."""
        return len(self._queue) + len(self._pending) + self._unspent

    def state(self) -> dict[str, Any]:
        """Everything needed to continue, as JSON."""
        generator = self._rng.bit_generator.state["state"]
        return {
            "generation": self.generation,
            # As text: these have 128 bits, which many JSON readers would round.
            "generator": {name: hex(value) for name, value in generator.items()},
            "queue": list(self._queue),
            "pending": sorted(self._pending),
            "results": sorted(self._results.items()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.generation = state["generation"]
        generator = {name: int(value, 16) for name, value in state["generator"].items()}
        self._rng.bit_generator.state = {**self._rng.bit_generator.state, "state": generator}
        self._queue = [tuple(point) for point in state["queue"]]
        self._pending = {tuple(point) for point in state["pending"]}
        self._results = {tuple(point): accuracy for point, accuracy in state["results"]}

    @property
    @abstractmethod
    def _unspent(self) -> int:
        """What is left of the budget."""

    @abstractmethod
    def _refill(self) -> None:
        """If the queue is empty, put in what can be proposed for now."""

    def _random_index(self, count: int) -> int:
        """An index below `count`. Unlike `integers`, `random` keeps no spare bits that `state` would have to save."""
        return int(self._rng.random() * count)


class Generational(Strategy):
    """Proposes a generation at a time, costliest first."""

    @abstractmethod
    def _next_generation(self, size: int) -> list[Point] | None:
        """Returns at most `size` points, or None if there can be none for now."""

    @property
    def _unspent(self) -> int:
        return max(0, self.budget - self.generation * self.population)

    def _refill(self) -> None:
        while not self._queue and self._unspent:
            points = self._next_generation(min(self._unspent, self.population))
            if points is None:
                return
            self.generation += 1
            # Cheapest first here, as `ask` takes from the end: long trainings start early and no GPU idles for long.
            new = {point for point in points if point not in self._results}
            self._queue = sorted(new, key=lambda point: (self.space.cost(point), point))
