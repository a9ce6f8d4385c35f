"""Searches networks that start from published weights."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial

import numpy as np

from mocnn.api.network import Architecture
from mocnn.api.search import CostName
from mocnn.api.training import FinalTraining, Training
from mocnn.documents.files import StoredFile
from mocnn.documents.plan import Teacher
from mocnn.documents.results import Recipe, TrainedNetwork
from mocnn.families.pretrained import Variant
from mocnn.kinds.search.costs import Costs
from mocnn.kinds.search.methods.base import Allowed, Method
from mocnn.search.space import Point

_EPOCHS, _AT_IMAGES, _AT_PARAMETERS, _SIZE_EXPONENT = 6, 3000, 3e6, -0.3
_MIN_EPOCHS, _MAX_EPOCHS = 2, 30
_BATCH_SIZE, _RATE, _RATE_AT_PARAMETERS, _MAX_RATE = 32, 0.001, 1e6, 0.002
_HINTS, _NEAR_STEPS = 10, 2
_TEACHER_MULTIPLE = 2
"""A teacher costs at least this many times its student's FLOPs."""
_CLEAR_LEAD = 2
"""In standard errors."""


class Transfer(Method):
    """Each network is cut from the best one that contains it, and taught by the best of those that cost more."""

    final_multiple = 2

    def epochs(self, architecture: Architecture) -> int:
        """Four times the images get half the epochs, and so do ten times the weights."""
        by_images = math.sqrt(_AT_IMAGES / sum(self.counts["train"]))
        by_size = (self._surveyed(architecture).parameters / _AT_PARAMETERS) ** _SIZE_EXPONENT
        return min(max(round(_EPOCHS * by_images * by_size), _MIN_EPOCHS), _MAX_EPOCHS)

    def fast_recipe(self, architecture: Architecture, settings: Training | FinalTraining) -> Recipe:
        if not Variant.of(architecture).fine_tune and settings.recipe == "fast":
            return Recipe(name="frozen")
        rate = min(_MAX_RATE, _RATE * math.sqrt(_RATE_AT_PARAMETERS / self._surveyed(architecture).parameters))
        return Recipe(
            name="fineTune",
            batch_size=settings.batch_size or _BATCH_SIZE,
            learning_rate=settings.learning_rate or round(rate, 6),
            augmentation=settings.augmentation or (self.costs.survey and self.costs.survey.augmentation) or "crop",
        )

    def can_derive(self, larger: Point, smaller: Point) -> bool:
        first, second = (Variant.of(self.spec.space.architecture(point)) for point in (larger, smaller))
        return first.contains(second) and self.costs.at(larger).flops > self.costs.at(smaller).flops

    def parent(self, architecture: Architecture) -> TrainedNetwork | None:
        variant = Variant.of(architecture)
        larger = (network for other, network in self._best_first if other != variant and other.contains(variant))
        return next((each.model_copy() for each in larger if each.weights and each.architecture), None)

    def teacher(self, architecture: Architecture, parent: TrainedNetwork | None) -> Teacher | None:
        """Only a clear lead of the student's parent over the teacher is taken as evidence against distilling."""
        flops = self._surveyed(architecture).flops
        for teacher, teachers_flops, accuracy in self._teachers:
            if teachers_flops > _TEACHER_MULTIPLE * flops:
                is_beaten = accuracy and parent and parent.accuracy > accuracy + _CLEAR_LEAD * self._error(accuracy)
                return None if is_beaten else teacher
        return None

    def _error(self, accuracy: float) -> float:
        return math.sqrt(accuracy * (1 - accuracy) / sum(self.counts["validation"]))

    @cached_property
    def _teachers(self) -> list[tuple[Teacher, int, float]]:
        """The best first, each with its FLOPs and its accuracy. That of the frozen one is 0 until it is known.

        Fine-tuning makes features poorer in all but the classes, so it must gain a standard error to come first.
        """
        frozen, found = self.costs.survey and self.costs.survey.teacher, []
        for variant, network in self._best_first:
            if network.can_teach and network.weights:
                found.append((self._as_teacher(variant.architecture, network.weights), network.flops, network.accuracy))
        if frozen:
            result = (candidate := self.state.candidate_for(frozen)) and candidate.result
            found.append((self._as_teacher(frozen), self._surveyed(frozen).flops, result.accuracy if result else 0))
        return sorted(found, key=lambda each: each[2] - (self._error(each[2]) if each[0].weights else 0), reverse=True)

    def _as_teacher(self, architecture: Architecture, weights: StoredFile | None = None) -> Teacher:
        asset = self.state.shape(architecture).asset
        assert asset
        return Teacher(architecture=architecture, asset=asset, weights=weights)

    @cached_property
    def _best_first(self) -> list[tuple[Variant, TrainedNetwork]]:
        trained = [
            (Variant.of(self.state.architecture(each)), each.result) for each in self.state.candidates if each.result
        ]
        return sorted(trained, key=lambda each: each[1].accuracy, reverse=True)

    def _surveyed(self, architecture: Architecture) -> Costs:
        return self.costs.exact(architecture) or self.costs.expected(architecture)

    def prior(self, point: Point) -> float:
        return self._expected(self.spec.space.architecture(point))

    def favourite(self, allowed: Allowed) -> Point | None:
        return next(filter(allowed, self._ranked), None)

    def baseline(self, allowed: Allowed) -> Point | None:
        """The best frozen network is the teacher, whose features are stored. A cap or a short limit may rule it out."""
        teacher = self.costs.survey and self.costs.survey.teacher
        if teacher and 1 in (self.spec.space.widths or ()) and allowed(point := self.spec.space.point(teacher)):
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
        limits = [partial(Costs.within, limits=request) for request in picks]
        hints = list(dict.fromkeys(filter(None, (next(ranked(each), None) for each in limits))))
        for each in limits:
            hints += self._first_unlike(ranked(each), hints)
        least = min(costs.of(unit) for costs in self._ranked.values())
        for most in np.geomspace(least, self._ranked[best].of(unit), max(3, _HINTS - len(hints)) + 2)[1:-1]:
            hints += self._first_unlike(ranked(partial(_costs_at_most, most, unit)), hints)
        return hints

    def _first_unlike(self, points: Iterator[Point], hints: list[Point]) -> list[Point]:
        """At most one point: the first that would teach something new, or else the first that is no hint yet.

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
        """The most promising first."""
        ranked = sorted(self.costs.sample, key=lambda each: each.expected_accuracy or 0, reverse=True)
        return {self.spec.space.point(each.architecture): self.costs.of(each) for each in ranked}


def _costs_at_most(most: float, unit: CostName, costs: Costs) -> bool:
    return costs.of(unit) <= most
