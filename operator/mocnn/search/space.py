"""A box of integers with a cost, and the unit cube that strategies move in."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

Point = tuple[int, ...]
Array = NDArray[np.float64]

_BISECTIONS = 20
_EDGE_SAMPLE = 32
_LOW_VALUES_TRIED = 8  # latency is saw-toothed in width, so the fastest network need not be the narrowest


class IntegerSpace:
    """The points that a strategy may propose, and what each costs."""

    def __init__(
        self,
        bounds: Sequence[tuple[int, int]],
        cost: Callable[[Point], float],
        *,
        max_cost: float | None = None,
        allowed: Callable[[Point], bool] = lambda _: True,
        start: Point | None = None,
        prior: Callable[[Point], float] | None = None,
        hints: Sequence[Point] = (),
    ) -> None:
        """Bounds are inclusive. No strategy proposes a point that costs more than `max_cost`, or isn't `allowed`.

        `allowed` is for a second cap, and must hold at `start`, from which the cheapest point is sought. By default
        that is the lower bounds. `prior` is a rough guess at accuracy, and `hints` are points worth trying first.
        """
        if not bounds or any(low > high for low, high in bounds):
            raise ValueError(f"bounds must be one or more (low, high) pairs with low <= high, not {bounds!r}")
        self.bounds = [(int(low), int(high)) for low, high in bounds]
        self.cost = cache(partial(_finite, cost))
        self.max_cost, self.prior, self.hints = max_cost, prior, hints
        self._start = start or tuple(low for low, _ in self.bounds)
        self._allowed = cache(allowed)
        self._low, self._high = np.array(self.bounds).T
        if max_cost is not None and not self.fits(self.cheapest):
            raise ValueError(f"max_cost is {max_cost}, below the cheapest point's {self.cost(self.cheapest)}")

    @property
    def dimensions(self) -> int:
        return len(self.bounds)

    @cached_property
    def cheapest(self) -> Point:
        return self._corner(min, _LOW_VALUES_TRIED, self._allowed)

    @cached_property
    def costliest(self) -> Point:
        """It may be over the caps."""
        return self._corner(max, 0, lambda _: True)

    @cached_property
    def cost_range(self) -> tuple[float, float]:
        """It lies within the caps. Under a second cap, its upper end is the most that a sample along the edge costs."""
        dearest = self.cost(self.costliest)
        if not self._allowed(self.costliest):
            corners = np.random.default_rng(0).random((_EDGE_SAMPLE, self.dimensions)).round()
            dearest = max(self.cost(self.decode(self.pull_within_cap(corner))) for corner in corners)
        return self.cost(self.cheapest), dearest if self.max_cost is None else min(dearest, self.max_cost)

    def fits(self, point: Point) -> bool:
        return (self.max_cost is None or self.cost(point) <= self.max_cost) and self._allowed(point)

    def decode(self, position: Array) -> Point:
        """Every integer owns an equal share of its axis."""
        span = self._high - self._low
        return tuple((self._low + np.minimum(span, (position * (span + 1)).astype(int))).tolist())

    def encode(self, points: Sequence[Point]) -> Array:
        """The middle of each point's share."""
        positions: Array = (np.array(points) - self._low + 0.5) / (self._high - self._low + 1)
        return positions

    def pull_within_cap(self, position: Array) -> Array:
        """Move toward the cheapest corner until the point fits. Rejection would starve under a tight cap."""
        if self.fits(self.decode(position)):
            return position
        fitting: Array = self.encode([self.cheapest])[0]
        for _ in range(_BISECTIONS):
            middle = (fitting + position) / 2
            if self.fits(self.decode(middle)):
                fitting = middle
            else:
                position = middle
        return fitting

    def neighbours(self, point: Point) -> Iterator[Point]:
        for axis, (low, high) in enumerate(self.bounds):
            for value in (point[axis] - 1, point[axis] + 1):
                if low <= value <= high:
                    yield _replace(point, axis, value)

    def untaken_neighbour(self, taken: Sequence[Point]) -> Point | None:
        """A point next to those taken. This finds the last ones of a space, or shows that there are none."""
        known = set(taken)
        around = (point for each in taken for point in self.neighbours(each))
        return next((point for point in around if point not in known and self.fits(point)), None)

    def _corner(self, choose: Callable[..., Point], steps: int, allowed: Callable[[Point], bool]) -> Point:
        """It is exact if cost only rises, or only falls, along each axis. A few `steps` from the low end are tried."""
        corner = self._start
        for axis, (low, high) in enumerate(self.bounds):
            others = (_replace(corner, axis, value) for value in (*range(low + 1, high)[:steps], high))
            corner = choose([corner, *filter(allowed, others)], key=self.cost)
        return corner


def _finite(cost: Callable[[Point], float], point: Point) -> float:
    if not math.isfinite(value := cost(point)):
        raise ValueError(f"cost must be finite, and is {value} at {point}. To rule points out, use `allowed`.")
    return value


def _replace(point: Point, axis: int, value: int) -> Point:
    return (*point[:axis], value, *point[axis + 1 :])
