"""OMOPSO (Sierra and Coello Coello, 2005): a multi-objective particle swarm in the unit cube."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mocnn.search import pareto
from mocnn.search.space import Array, IntegerSpace, Point
from mocnn.search.strategy import Generational

_ARRAYS = ("positions", "velocities", "bests", "leaders")


class Omopso(Generational):
    """Its budget counts positions, so fewer points are trained when particles meet. It waits for each generation."""

    def __init__(self, *, space: IntegerSpace, budget: int, seed: int, population: int) -> None:
        super().__init__(space=space, budget=budget, seed=seed, population=population)
        self.positions: Array = np.empty((0, space.dimensions))
        self.velocities = self.bests = self.leaders = self.positions

    def state(self) -> dict[str, Any]:
        return super().state() | {name: getattr(self, name).tolist() for name in _ARRAYS}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        for name in _ARRAYS:
            setattr(self, name, np.array(state[name], dtype=float).reshape(-1, self.space.dimensions))

    def _next_generation(self, size: int) -> list[Point] | None:
        if self._pending:
            return None
        if self.generation:
            self._update_bests()
            self._update_leaders()
        if len(self.leaders):
            self._fly(size)
        else:  # the start, or nothing has given a result yet
            self._scatter(size)
        return [self.space.decode(position) for position in self.positions[:size]]

    def _scatter(self, size: int) -> None:
        draws = self._rng.random((size, self.space.dimensions))
        if not self.generation and (hints := self.space.hints[:size]):
            draws[: len(hints)] = self.space.encode(hints)
        self.positions = np.array([self.space.pull_within_cap(draw) for draw in draws])
        self.velocities = np.zeros_like(self.positions)
        self.bests = self.positions.copy()

    def _objectives(self, position: Array) -> pareto.Objectives | None:
        point = self.space.decode(position)
        accuracy = self._results[point]
        return None if accuracy is None else (-accuracy, self.space.cost(point))

    def _update_bests(self) -> None:
        for index, position in enumerate(self.positions):
            now, best = self._objectives(position), self._objectives(self.bests[index])
            if now and not (best and pareto.dominates(best, now)):
                self.bests[index] = position

    def _update_leaders(self) -> None:
        offered = [
            (value, position) for position in (*self.leaders, *self.positions) if (value := self._objectives(position))
        ]
        leaders = [offered[index] for index in pareto.front([value for value, _ in offered])]
        while len(leaders) > self.population:
            del leaders[int(pareto.crowding_distances([value for value, _ in leaders]).argmin())]
        self.leaders = np.array([position for _, position in leaders]).reshape(-1, self.space.dimensions)

    def _fly(self, size: int) -> None:
        crowding = pareto.crowding_distances([value for leader in self.leaders if (value := self._objectives(leader))])
        for index, position in enumerate(self.positions[:size]):
            rivals = self._random_index(len(crowding)), self._random_index(len(crowding))
            leader = self.leaders[max(rivals, key=lambda rival: crowding[rival])]
            # A particle whose every training failed has no personal best to return to.
            best = self.bests[index] if self._objectives(self.bests[index]) else position

            inertia = self._rng.uniform(0.1, 0.5)
            own_pull, leader_pull = self._rng.uniform(1.5, 2, 2) * self._rng.random(2)
            velocity = (
                inertia * self.velocities[index] + own_pull * (best - position) + leader_pull * (leader - position)
            )
            moved = position + velocity

            self.velocities[index] = np.where((moved < 0) | (moved > 1), -velocity, velocity)
            self.positions[index] = self.space.pull_within_cap(self._mutate(index, moved.clip(0, 1)))

    def _mutate(self, index: int, position: Array) -> Array:
        """A third of the swarm mutates less as time passes, a third steadily, and a third not at all."""
        chance, direction, size = self._rng.random((3, self.space.dimensions))
        if index % 3 == 0:
            time_left = 1 - self.generation / math.ceil(self.budget / self.population)
            step = (direction.round() - position) * (1 - size ** math.sqrt(time_left))
        elif index % 3 == 1:
            step = (size - 0.5) / 2
        else:
            return position
        mutated: Array = np.where(chance < 1 / self.space.dimensions, position + step, position).clip(0, 1)
        return mutated
