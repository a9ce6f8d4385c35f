"""Bayesian optimisation of the front. Cost is free to compute, so only accuracy and training time are modelled."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mocnn.search.space import Array, IntegerSpace, Point
from mocnn.search.strategy import Strategy

if TYPE_CHECKING:
    from mocnn.search.acquisition import Acquisition

_INITIAL_POINTS, _MIN_RESULTS = 8, 3
_RANDOM_PROPOSALS, _LOCAL_PROPOSALS, _REFINED_PROPOSALS = 100, 300, 5
_RETUNE_GROWTH = 1.1  # tuning is the slow part, and a few more results hardly move it


class Guided(Strategy):
    """Its budget counts distinct points. It never waits for a result, so the order of results shapes the search."""

    quick_asks = 8

    def __init__(self, *, space: IntegerSpace, budget: int, seed: int, population: int) -> None:
        super().__init__(space=space, budget=budget, seed=seed, population=population)
        self._tuning: dict[str, Any] = {"results": 0, "settings": None}
        self._costs: dict[Point, float] = {}

    def state(self) -> dict[str, Any]:
        state = super().state()
        # Every proposal needs the cost of every result, and working out thousands again would take most of its time.
        state |= {"tuning": dict(self._tuning), "costs": [self._cost(point) for point, _ in state["results"]]}
        if self._seconds:
            state["seconds"] = [self._seconds.get(point) for point, _ in state["results"]]
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._tuning = dict(state["tuning"])
        self._costs = dict(zip(self._results, state.get("costs", ()), strict=False))
        timed = zip(self._results, state.get("seconds", ()), strict=False)
        self._seconds = {point: seconds for point, seconds in timed if seconds is not None}

    def _cost(self, point: Point) -> float:
        return self._costs[point] if point in self._costs else self.space.cost(point)

    @property
    def _unspent(self) -> int:
        return max(0, self.budget - len(self._queue) - len(self._pending) - len(self._results))

    def _refill(self) -> None:
        if self._queue or not self._unspent:
            return
        taken = sorted(self._pending | self._results.keys())
        if (fallback := self._any_untried(taken)) is None:
            return
        scored = [accuracy for accuracy in self._results.values() if accuracy is not None]
        can_model = len(taken) >= _INITIAL_POINTS and len(scored) >= _MIN_RESULTS
        propose = self._most_promising if can_model else self._widest_gap
        self._queue = self._untried(self.space.hints)[:1] or [propose(taken, fallback)]
        self.generation = len(taken) // self.population + 1

    def _any_untried(self, taken: list[Point]) -> Point | None:
        """An untried point to fall back on, or None if the space is used up."""
        if fallback := self.space.untaken_neighbour(taken) if taken else self.space.cheapest:
            return fallback
        # What fits under a cap on latency may lie in islands.
        before, further = (
            self._rng.bit_generator.state,
            self._untried([*self._random_points(), *self._offspring(taken)]),
        )
        if not further:
            self._rng.bit_generator.state = before  # asking an exhausted search changes nothing
        return next(iter(further), None)

    def _widest_gap(self, taken: list[Point], fallback: Point) -> Point:
        """The costliest, which takes longest, then the cheapest, then whatever is furthest in cost from the rest."""
        if ends := self._untried([self._within_cap(self.space.encode([self.space.costliest])[0]), self.space.cheapest]):
            return ends[0]
        points = self._untried([*self._random_points(), fallback])
        gaps = np.abs(self._features(points)[:, -1:] - self._features(taken)[:, -1]).min(axis=1)
        return points[int(gaps.argmax())]

    def _most_promising(self, taken: list[Point], fallback: Point) -> Point:
        acquisition = self._acquisition()
        front = acquisition.front
        points = self._untried([*self._random_points(), *self._offspring(front), *self._neighbours(front), fallback])
        gains = acquisition.gains(points)
        best = [points[index] for index in np.argsort(-gains, kind="stable")[:_REFINED_PROPOSALS]]
        points = self._untried([*best, *self._neighbours(best), *self._offspring(best)])
        return points[acquisition.gains(points).argmax()]

    def _acquisition(self) -> "Acquisition":
        from mocnn.search.acquisition import Acquisition  # scikit-learn takes a second and 70 MB, which only this needs

        retune = len(self._results) >= _RETUNE_GROWTH * self._tuning["results"]
        acquisition = Acquisition(
            self._results, self._seconds, self._pending, self._features, self._tuning["settings"], retune=retune
        )
        if retune:
            self._tuning = {"results": len(self._results), "settings": acquisition.settings}
        return acquisition

    def _random_points(self) -> list[Point]:
        """Random points that each lean toward one end of cost. Uniform ones would all cost about the same."""
        draws = self._rng.random((_RANDOM_PROPOSALS, self.space.dimensions))
        leaning = draws ** np.exp(self._rng.uniform(-2, 2.5, (_RANDOM_PROPOSALS, 1)))
        rises = np.array(self.space.cheapest) <= np.array(self.space.costliest)
        return [self._within_cap(position) for position in np.where(rises, leaning, 1 - leaning)]

    def _offspring(self, points: Sequence[Point]) -> list[Point]:
        """Crossover and mutation: each takes some variables from another point, and moves a few, near or far."""
        shape = (_LOCAL_PROPOSALS, self.space.dimensions)
        own, other = self.space.encode(points)[(self._rng.random((2, _LOCAL_PROPOSALS)) * len(points)).astype(int)]
        mixed = np.where(self._rng.random(shape) < self._rng.uniform(-0.5, 0.5, (_LOCAL_PROPOSALS, 1)), other, own)
        steps = self._rng.uniform(-1, 1, shape) * self._rng.random((_LOCAL_PROPOSALS, 1))
        moved = np.where(self._rng.random(shape) < 2.5 / self.space.dimensions, mixed + steps, mixed)
        return [self.space.decode(position) for position in moved.clip(0, 1)]

    def _neighbours(self, points: Sequence[Point]) -> list[Point]:
        around = [neighbour for point in points for neighbour in self.space.neighbours(point)]
        return [around[index] for index in np.argsort(self._rng.random(len(around)))[:_LOCAL_PROPOSALS]]

    def _within_cap(self, position: Array) -> Point:
        return self.space.decode(self.space.pull_within_cap(position))

    def _untried(self, points: Iterable[Point]) -> list[Point]:
        untried = (each for each in dict.fromkeys(points) if each not in self._results and each not in self._pending)
        return [point for point in untried if self.space.fits(point)]

    def _features(self, points: Sequence[Point]) -> Array:
        """The variables, any prior, then cost, each about 0..1. Log scales, as a step matters most near the bottom."""
        least, most = np.array(self.space.bounds).T
        variables = np.log1p(np.array(points) - least) / np.log1p(np.maximum(most - least, 1))
        low, high = self._cost_range
        costs = np.log(np.maximum([self._cost(point) for point in points], low) / low) / math.log(high / low)
        priors = [[self.space.prior(point) for point in points]] if self.space.prior else []
        return np.column_stack([variables, *priors, costs])

    @cached_property
    def _cost_range(self) -> tuple[float, float]:
        low, high = self.space.cost_range
        high = max(low, high, 1e-12)
        return low if low > 0 else high / 1000, high * 1.1  # so that the costliest point counts too
