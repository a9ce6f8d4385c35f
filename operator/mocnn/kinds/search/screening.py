"""Uses a survey's frozen probes to choose what is worth training first."""

import math
from collections.abc import Callable

import numpy as np

from mocnn.api.search import SearchSpec
from mocnn.kinds.search.costs import CostModel, point_of
from mocnn.registry import FAMILIES
from mocnn.search.space import Point

_FEWEST_EPOCHS = 4
"""A fine-tuning that time would cut shorter than this is not started."""
_HINTS = 10
_NEAR_STEPS = 2


class Screen:
    """What a family's own survey expects of each network. Empty for a family that doesn't probe."""

    def __init__(self, spec: SearchSpec, costs: CostModel) -> None:
        self._spec, self._costs = spec, costs
        probed = (each for each in costs.sample if each.expected_accuracy is not None)
        self._by_point = {point_of(spec.space, each.architecture): each for each in probed}

    def __bool__(self) -> bool:
        return bool(self._by_point)

    def prior(self, point: Point) -> float:
        found = self._by_point.get(point)
        return (found.expected_accuracy if found else None) or 0

    def least_seconds(self, point: Point) -> float:
        """Of a training that is worth its while."""
        if not (found := self._by_point.get(point)):
            return math.inf if self else 0
        family = FAMILIES[self._spec.space.family]
        planned = family.epochs(self._costs.training_images, self._spec.training.max_epochs)
        passes = 1 if family.is_frozen(found.architecture) else min(planned, _FEWEST_EPOCHS)
        return passes * (found.epoch_seconds or 0)

    def hints(self, allowed: Callable[[Point], bool]) -> list[Point]:
        """The most promising networks within each model's limits, then their rivals, then some across all costs."""
        ranked = sorted(filter(allowed, self._by_point), key=self.prior, reverse=True)
        if not ranked:
            return []
        costs = {point: self._costs.expected(point) for point in ranked}
        picks = [request for request in self._spec.models if request.pick in (None, "mostAccurate")]
        shortlists = [[point for point in ranked if costs[point].within(request)] for request in picks]
        favourites = [shortlist[0] for shortlist in shortlists if shortlist]
        teacher = self._costs.teacher and point_of(self._spec.space, self._costs.teacher.architecture)
        if teacher and teacher in costs:  # its features are stored, so it costs next to nothing
            favourites.append(teacher)
        hints = list(dict.fromkeys(favourites))

        # With no cap to aim at, the rest of the front matters more than a rival to its best network.
        if any(request.max_flops or request.max_parameters or request.max_latency for request in picks):
            for shortlist in shortlists:
                hints += self._first_unlike(shortlist, hints)
        units = {point: costs[point].of(self._spec.search.cost) for point in ranked}
        budgets = np.geomspace(min(units.values()), units[ranked[0]], max(3, _HINTS - len(hints)) + 2)
        for budget in budgets[1:-1]:
            hints += self._first_unlike([point for point in ranked if units[point] <= budget], hints)
        return hints

    def _first_unlike(self, points: list[Point], hints: list[Point]) -> list[Point]:
        """At most one point: the first that would teach something new, or else the first that is no hint yet.

        Networks are alike if they share every choice, such as the backbone, and their numbers are a few steps apart.
        """
        near = [0 if isinstance(values[0], str | bool) else _NEAR_STEPS for values in self._spec.space.choices.values()]
        new = [point for point in points if point not in hints]
        unlike = (point for point in new if all(np.any(np.abs(np.subtract(point, hint)) > near) for hint in hints))
        return [next(unlike, new[0])] if new else []
