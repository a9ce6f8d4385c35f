"""Searches networks that start from published weights."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial

import numpy as np

from mocnn.api.network import Architecture
from mocnn.api.search import CostName
from mocnn.api.training import FinalTraining, Training
from mocnn.documents.plan import Plan, Teacher
from mocnn.documents.results import Recipe, TrainedNetwork
from mocnn.families.pretrained import Variant
from mocnn.kinds.search.costs import Costs
from mocnn.kinds.search.methods.base import Allowed, Method
from mocnn.kinds.search.methods.lineage import Lineage
from mocnn.search.space import Point

_EPOCHS, _AT_IMAGES, _AT_PARAMETERS, _SIZE_EXPONENT = 6, 3000, 3e6, -0.3
_MIN_EPOCHS, _MAX_EPOCHS = 2, 30
_BATCH_SIZE, _RATE, _RATE_AT_PARAMETERS, _MAX_RATE = 32, 0.001, 1e6, 0.002
_RATE_FACTORS = {"convnext_": 3, "mobilenetv3_large_": 4, "mobilenetv4_": 3}
"""By the start of a backbone's name. At MobileNetV3-Small's rate, these learn too little in a few epochs."""
_FURTHER_RATE_SHARE = 1 / 3
"""At the full rate again, a pick forgets more of its pretraining than it learns from the photos."""
_HINTS, _NEAR_STEPS = 10, 2


class Transfer(Method):
    """Each network is cut from the best one that contains it, and taught by the best of those that cost more."""

    final_multiple = 2

    def epochs(self, architecture: Architecture) -> int:
        """Four times the images get half the epochs, and so do ten times the weights."""
        by_images = math.sqrt(_AT_IMAGES / self.dataset.size("train"))
        by_size = (self.costs.best_known(architecture).parameters / _AT_PARAMETERS) ** _SIZE_EXPONENT
        return min(max(round(_EPOCHS * by_images * by_size), _MIN_EPOCHS), _MAX_EPOCHS)

    def fast_recipe(self, architecture: Architecture, settings: Training | FinalTraining) -> Recipe:
        if not Variant.of(architecture).fine_tune and settings.recipe == "fast":
            return Recipe(name="frozen")
        rate = min(_MAX_RATE, _RATE * math.sqrt(_RATE_AT_PARAMETERS / self.costs.best_known(architecture).parameters))
        backbone = Variant.of(architecture).backbone
        rate *= next((factor for start, factor in _RATE_FACTORS.items() if backbone.startswith(start)), 1)
        return Recipe(
            name="fineTune",
            batch_size=settings.batch_size or _BATCH_SIZE,
            learning_rate=settings.learning_rate or round(rate, 6),
            augmentation=settings.augmentation or (self.costs.survey and self.costs.survey.augmentation) or "crop",
        )

    def final(self, architecture: Architecture, parent: TrainedNetwork | None) -> Plan:
        plan = super().final(architecture, parent)
        if parent and plan.recipe.learning_rate and not self.spec.final_training.learning_rate:
            plan.recipe.learning_rate = round(_FURTHER_RATE_SHARE * plan.recipe.learning_rate, 6)
        return plan

    def can_derive(self, larger: Point, smaller: Point) -> bool:
        first, second = (Variant.of(self.spec.space.architecture(point)) for point in (larger, smaller))
        return first.contains(second) and self.costs.at(larger).flops > self.costs.at(smaller).flops

    def parent(self, architecture: Architecture) -> TrainedNetwork | None:
        return self._lineage.parent(Variant.of(architecture))

    def teacher(self, architecture: Architecture, parent: TrainedNetwork | None) -> Teacher | None:
        return self._lineage.teacher(self.costs.best_known(architecture).flops, parent)

    def judge(self) -> Teacher | None:
        return self._lineage.judge()

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.state, self.costs)

    def prior(self, point: Point) -> float:
        return self._expected(self.spec.space.architecture(point))

    def favourite(self, allowed: Allowed) -> Point | None:
        return next(filter(allowed, self._ranked), None)

    def baseline(self, allowed: Allowed) -> Point | None:
        """The best frozen network is the teacher, whose features are stored. A cap or a short limit may rule it out."""
        teacher = self.costs.survey and self.costs.survey.teacher
        if teacher and allowed(point := self.spec.space.point(teacher)):
            return point
        if any(self._is_frozen(candidate.point) for candidate in self.state.candidates):
            return None
        return self.favourite(lambda point: self._is_frozen(point) and allowed(point))

    def hints(self, allowed: Allowed) -> list[Point]:
        """The most promising networks within each model's cap, then their rivals, then some across all costs."""
        allowed, unit = cache(allowed), self.spec.search.cost

        def ranked(is_within: Callable[[Costs], bool]) -> Iterator[Point]:
            return (point for point, costs in self._ranked.items() if is_within(costs) and allowed(point))

        if not (best := self.favourite(allowed)):
            return []
        picks = [request for request in self.spec.models if request.has_cap and request.pick in (None, "mostAccurate")]
        limits = list(map(self.costs.aim, picks))
        hints = list(dict.fromkeys(filter(None, (next(ranked(each), None) for each in limits))))
        for each in limits:
            hints += self._first_unlike(ranked(each), hints)
        least = min(costs.of(unit) for costs in self._ranked.values())
        for most in np.geomspace(least, self._ranked[best].of(unit), max(3, _HINTS - len(hints)) + 2)[1:-1]:
            hints += self._first_unlike(ranked(partial(_costs_at_most, most, unit)), hints)
        return hints

    def _first_unlike(self, points: Iterator[Point], hints: list[Point]) -> list[Point]:
        """Returns the first point that would teach something new, or else any first one that is no hint yet.

        Networks are alike if they share every choice, such as the backbone, and their numbers are a few steps apart.
        """
        near = [_NEAR_STEPS if type(values[0]) is int else 0 for values in self.spec.space.choices.values()]
        first: list[Point] = []
        for point in (point for point in points if point not in hints):
            if all(np.any(np.abs(np.subtract(point, hint)) > near) for hint in hints):
                return [point]
            first = first or [point]
        return first

    def _is_frozen(self, point: Point) -> bool:
        return not Variant.of(self.spec.space.architecture(point)).fine_tune

    def _expected(self, architecture: Architecture) -> float:
        surveyed = self.costs.measurement(architecture)
        return (surveyed.expected_accuracy if surveyed else None) or 0

    @cached_property
    def _ranked(self) -> dict[Point, Costs]:
        """The most promising comes first."""
        ranked = sorted(self.costs.sample, key=lambda each: each.expected_accuracy or 0, reverse=True)
        return {self.spec.space.point(each.architecture): self.costs.of(each) for each in ranked}


def _costs_at_most(most: float, unit: CostName, costs: Costs) -> bool:
    return costs.of(unit) <= most
