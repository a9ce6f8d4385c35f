"""Shares out spec.timeLimit among a search's steps. Each training gets an allowance, and fits its schedule to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from mocnn.api.duration import format_duration, seconds_in
from mocnn.api.errors import InputError
from mocnn.api.status import Phase
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.state import Clock, SearchState

_SURVEY_SHARE, _MODELS_SHARE = 0.18, 0.32
_CANDIDATES_IN_A_ROW = 3
"""Each slot should get through at least this many."""
_START_SECONDS, _EXPORT_SECONDS = 8, 25
_SHORTEST_TRAINING = 4
_TEST_FLOPS_PER_SECOND = 25e9
"""ONNX Runtime on one core, which scores the test split."""
_CALIBRATION_IMAGES = 500
_SCORING_SHARE = 0.6
"""Of the models' time, the most that scoring one of them may take."""
_LONGEST_GAP = timedelta(seconds=90)
"""Between two passes. Past it, nothing was running the search."""


def read_clock(state: SearchState, now: datetime) -> None:
    if state.clock and state.clock.running_since:
        state.clock.spent += max(0, min(now - state.clock.running_since, _LONGEST_GAP).total_seconds())
    elif state.spec.time_limit:
        state.clock = state.clock or Clock()


def set_clock(state: SearchState, phase: Phase, supervisor: Supervisor) -> None:
    """It stops while the search is suspended, or all of its Jobs are held up."""
    if state.clock:
        running = any(record.current and record.current.running_since for record in state.records())
        stopped = phase.is_final or state.spec.suspend or (supervisor.obstacle and not running)
        state.clock.running_since = None if stopped else supervisor.now


@dataclass(frozen=True)
class Timetable:
    """What the time that is left allows. All values are seconds."""

    limit: float
    spent: float
    slots: int
    models_wanted: int
    scored_images: int
    """That a final model is run on once it is trained."""
    has_results: bool

    @classmethod
    def of(cls, state: SearchState) -> Self | None:
        if not state.spec.time_limit:
            return None
        spent = state.clock.spent if state.clock else 0
        counts = state.dataset.counts if state.dataset else {}
        scored = sum(counts.get("test", ())) + min(_CALIBRATION_IMAGES, sum(counts.get("validation", ())))
        has_results = any(candidate.result for candidate in state.candidates)
        return cls(
            seconds_in(state.spec.time_limit), spent, state.spec.slots, len(state.spec.models), scored, has_results
        )

    @property
    def left(self) -> float:
        return self.limit - self.spent

    @property
    def survey(self) -> float:
        return _SURVEY_SHARE * self.limit

    @property
    def reserve(self) -> float:
        """What is kept for final models. If the groundwork ran long, the first candidate still gets half the rest."""
        least = (_START_SECONDS + _SHORTEST_TRAINING + _EXPORT_SECONDS) * math.ceil(self.models_wanted / self.slots)
        share = _MODELS_SHARE * self.limit
        return max(least, share if self.has_results else min(share, self.left / 2)) if self.models_wanted else 0

    @property
    def longest_candidate(self) -> int:
        return max(_SHORTEST_TRAINING, int((self.limit - self.reserve) / _CANDIDATES_IN_A_ROW))

    @property
    def next_candidate(self) -> int:
        """The allowance of a candidate that starts now, or 0 if it is too late for one."""
        seconds = min(self.longest_candidate, int(self.left - self.reserve - _START_SECONDS))
        return seconds if seconds >= _SHORTEST_TRAINING else 0

    @property
    def candidates_are_overdue(self) -> bool:
        return self.left < self.reserve - max(_START_SECONDS, self.limit / 50)

    def scoring(self, flops: int) -> float:
        return self.scored_images * flops / _TEST_FLOPS_PER_SECOND

    def can_score(self, flops: int) -> bool:
        """Whether there would be time to test a final model of this cost."""
        return not self.models_wanted or self.scoring(flops) <= _SCORING_SHARE * _MODELS_SHARE * self.limit

    def limit_for_another(self, seconds: float = _SHORTEST_TRAINING) -> str:
        """The least limit, in whole minutes, under which a candidate of that length could start now."""
        needed = self.limit
        while replace(self, limit=needed).next_candidate < seconds:
            needed = 60 * (needed // 60 + 1)
        return format_duration(needed)

    def too_short(self, for_one: float = _SHORTEST_TRAINING) -> InputError | None:
        """The error to raise if not even one candidate of that length fits."""
        if self.next_candidate >= for_one:
            return None
        return InputError(
            "TimeLimitTooShort",
            f"timeLimit leaves {max(0, self.left):.0f} s, too little to train even one network and its model on these "
            f"images. Allow {self.limit_for_another(for_one)} or more.",
        )

    def models(self, wishes: Sequence[tuple[float, float]], available: float) -> list[int]:
        """An allowance for each final model, given its candidate's seconds and those of scoring it.

        All are scaled alike, as far as lets them end in time when the longest start first.
        """
        # A model that can't be scored in time will overrun in any case, and must not starve the others.
        overheads = [_START_SECONDS + _EXPORT_SECONDS + min(each, _SCORING_SHARE * available) for _, each in wishes]

        def allowances(scale: float) -> list[int]:
            return [max(_SHORTEST_TRAINING, int(seconds * scale)) for seconds, _ in wishes]

        def makespan(scale: float) -> float:
            ends = [0.0] * self.slots
            for seconds, overhead in sorted(zip(allowances(scale), overheads, strict=True), reverse=True):
                ends[ends.index(min(ends))] += seconds + overhead
            return max(ends)

        scales = np.geomspace(400, 0.01, 400)
        return allowances(next((scale for scale in scales if makespan(scale) <= available), 0))
