"""Uniform random search, the baseline that any strategy should beat."""

from mocnn.search.space import Point
from mocnn.search.strategy import Generational

_MAX_DRAWS = 20


class RandomSearch(Generational):
    """Its budget counts distinct points. It never waits for a result."""

    def _next_generation(self, size: int) -> list[Point] | None:
        taken = self._pending | self._results.keys()
        points: list[Point] = []
        while len(points) < size and (point := self._new_point(taken)) is not None:
            points.append(point)
            taken.add(point)
        return points or None

    def _new_point(self, taken: set[Point]) -> Point | None:
        before = self._rng.bit_generator.state
        for _ in range(_MAX_DRAWS):
            point = self.space.decode(self.space.pull_within_cap(self._rng.random(self.space.dimensions)))
            if point not in taken:
                return point
        # The space is nearly used up, so walk it instead.
        ordered = sorted(taken)
        start = self._random_index(len(ordered))
        if neighbour := self.space.untaken_neighbour(ordered[start:] + ordered[:start]):
            return neighbour
        self._rng.bit_generator.state = before  # asking an exhausted search changes nothing
        return None
