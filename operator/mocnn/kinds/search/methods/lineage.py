"""Chooses, among a search's trained networks, the one that a network is cut from and the one that teaches it."""

import math
from functools import cached_property
from typing import NamedTuple

from mocnn.documents.files import StoredFile
from mocnn.documents.plan import Teacher
from mocnn.documents.results import TrainedNetwork
from mocnn.families.pretrained import Variant
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.state import SearchState

_TEACHER_MULTIPLE = 2
"""A teacher costs over this many times its student's FLOPs."""
_CLEAR_LEAD = 2
"""It is in standard errors."""


class _Offer(NamedTuple):
    teacher: Teacher
    flops: int
    accuracy: float
    """That of the frozen network is 0 until it is known."""


class Lineage:
    """Only candidates are parents and teachers, as they have seen no validation image."""

    def __init__(self, state: SearchState, costs: CostModel) -> None:
        assert state.dataset
        self._state, self._costs, self._images = state, costs, state.dataset.size("validation")

    def parent(self, variant: Variant) -> TrainedNetwork | None:
        larger = (network for other, network in self._best_first if other != variant and other.contains(variant))
        return next((each.model_copy() for each in larger if each.weights and each.architecture), None)

    def teacher(self, flops: int, parent: TrainedNetwork | None) -> Teacher | None:
        """Only a clear lead of the student's parent over the teacher is taken as evidence against distilling."""
        if not (best := next((each for each in self._offers if each.flops > _TEACHER_MULTIPLE * flops), None)):
            return None
        is_beaten = best.accuracy and parent and parent.accuracy > best.accuracy + _CLEAR_LEAD * self._error(best)
        return None if is_beaten else best.teacher

    def judge(self) -> Teacher | None:
        """A frozen candidate that was fitted to all the images has stored its features, as a teacher has."""
        frozen = [
            _Offer(self._as_teacher(variant), network.flops, network.accuracy)
            for variant, network in self._best_first
            if network.lineage and network.lineage[-1].name == "frozen" and not network.shortfall
        ]
        return max(offers, key=self._merit).teacher if (offers := [*self._offers, *frozen]) else None

    @cached_property
    def _offers(self) -> list[_Offer]:
        """Fine-tuning makes features poorer in all but the classes, so it must gain a standard error to come first."""
        offers = [
            _Offer(self._as_teacher(variant, network.weights), network.flops, network.accuracy)
            for variant, network in self._best_first
            if network.can_teach and network.weights
        ]
        if frozen := self._costs.survey and self._costs.survey.teacher:
            result = (candidate := self._state.candidate_for(frozen)) and candidate.result
            flops, accuracy = self._costs.expected(frozen).flops, result.accuracy if result else 0
            offers.append(_Offer(self._as_teacher(Variant.of(frozen)), flops, accuracy))
        return sorted(offers, key=self._merit, reverse=True)

    def _merit(self, offer: _Offer) -> float:
        return offer.accuracy - self._error(offer) if offer.teacher.weights else offer.accuracy

    def _error(self, offer: _Offer) -> float:
        return math.sqrt(offer.accuracy * (1 - offer.accuracy) / self._images)

    def _as_teacher(self, variant: Variant, weights: StoredFile | None = None) -> Teacher:
        return Teacher(architecture=variant.architecture, asset=self._state.assets[variant.backbone], weights=weights)

    @cached_property
    def _best_first(self) -> list[tuple[Variant, TrainedNetwork]]:
        ranked = sorted(scored(self._state), key=lambda each: each.result.accuracy, reverse=True)
        return [(Variant.of(self._state.architecture(each.candidate)), each.result) for each in ranked]
