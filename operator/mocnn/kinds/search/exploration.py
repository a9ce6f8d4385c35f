"""Carries points from the strategy to the supervisor, and results back."""

import math

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.status import Cause
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.augmentation import with_augmentation
from mocnn.kinds.search.candidate import Candidate
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.distillation import candidates_teacher, open_control
from mocnn.kinds.search.groundwork import measured_costs
from mocnn.kinds.search.networks import fewest_flops, integer_space, over_cap
from mocnn.kinds.search.screening import Screen
from mocnn.kinds.search.short_trials import earns_full_training, feedback
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.timetable import Timetable
from mocnn.search import create_strategy
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.train import Teacher

_NEVER_TRAINED = ("InvalidNetwork", "OverCap")
"""These say nothing of the other candidates and cost no GPU, so they don't count toward maxFailures."""


def _blames_the_cluster(failure: Cause | None) -> bool:
    """Every candidate would fail alike, so the search stops at once, and an edit tries this one again."""
    return failure is not None and failure.reason in ("GpuUnusable", "OutOfScratch", "TrainerTooOld")


class Exploration:
    """Asks the strategy for candidates, has them trained, and tells it their scores."""

    def __init__(self, state: SearchState, costs: CostModel, supervisor: Supervisor) -> None:
        self._state, self._costs, self._supervisor = state, costs, supervisor
        self._gpu_seconds = state.shelf.gpu_seconds + sum(map(supervisor.gpu_seconds, state.candidates))
        settings, self._timetable = state.spec.search, Timetable.of(state)
        self._allowance = self._timetable.next_candidate if self._timetable else math.inf
        # The cheapest network is always allowed, so it says whether there is time for any.
        shortest = Screen(state.spec, costs).least_seconds(fewest_flops(state.spec, costs))
        self._shortest = max(1, shortest)
        self._may_start = self._allowance >= self._shortest
        if self._timetable and not state.candidates and (error := self._timetable.too_short(self._shortest)):
            raise error
        self._strategy = create_strategy(
            settings.algorithm,
            integer_space(state.spec, costs, self._timetable),
            budget=settings.budget,
            seed=settings.seed,
            population=settings.population,
            state=state.strategy,
        )

    def advance(self) -> None:
        """Fill the free slots. Cached candidates take none, so one call may cross many generations."""
        for candidate in self._state.candidates:
            if not candidate.told:
                self._pursue(candidate)
        if control := open_control(self._state, self._costs):
            self._supervisor.want(control, self._task(control.architecture, control.seconds, teacher=None))
        for _ in range(self._strategy.quick_asks):
            if not (self._may_start and self._supervisor.has_room) or self.ending:
                break
            if (point := self._strategy.ask()) is None:
                break
            architecture = self._state.spec.space.architecture(point)
            candidate = Candidate(
                id=architecture.id,
                point=point,
                generation=self._strategy.generation,
                seconds=self._allowance if self._timetable else None,
            )
            self._state.candidates.append(candidate)
            self._pursue(candidate)

        self._state.cost_range = self._state.cost_range or self._strategy.space.cost_range
        self._state.strategy = self._strategy.state()
        self._state.generation = self._strategy.generation
        self._state.remaining = 0 if self._strategy.finished else self._strategy.remaining

    @property
    def ending(self) -> Cause | None:
        """Why no more candidates will be trained."""
        spec = self._state.spec
        if self._strategy.finished:
            return Cause(reason="Completed", message="The search has run its course.")
        if self._timetable and self._is_out_of_time:
            needed = self._timetable.limit_for_another(self._shortest)
            message = f"The search has used its share of timeLimit. To go on, raise it past {needed}."
            return Cause(reason="TimeSpent", message=message)
        if spec.max_gpu_hours is None:
            return None
        if self._gpu_seconds >= spec.max_gpu_hours * 3600:
            return Cause(reason="GpuHoursSpent", message="The search reached maxGpuHours. Raise it to go on.")
        return None

    @property
    def _is_out_of_time(self) -> bool:
        if self._may_start or not self._timetable:
            return False
        candidates = self._state.candidates
        if not any(candidate.is_open for candidate in candidates):
            return True
        return self._timetable.candidates_are_overdue and any(candidate.result for candidate in candidates)

    @property
    def failure(self) -> Cause | None:
        candidates = self._state.candidates
        failures = [candidate.failure for candidate in candidates if candidate.failure]
        if blocker := next(filter(_blames_the_cluster, failures), None):
            return blocker
        last = f" The last failure was {failures[-1].reason}: {failures[-1].message}" if failures else ""
        failures = [failure for failure in failures if failure.reason not in _NEVER_TRAINED]
        if len(failures) >= self._state.spec.max_failures:
            return Cause(reason="TooManyFailures", message=f"{len(failures)} candidates failed (maxFailures).{last}")
        if (ending := self.ending) and not any(candidate.result for candidate in candidates):
            return Cause(reason="NoResults", message=f"No candidate gave a result.{last or ' ' + ending.message}")
        return None

    def _pursue(self, candidate: Candidate) -> None:
        if candidate.is_open and not self.ending:
            try:
                self._train(candidate)
            except InputError as error:
                candidate.failure = Cause.of(error)
        if not candidate.is_open and not _blames_the_cluster(candidate.failure):
            self._strategy.tell(candidate.point, *feedback(self._state, candidate))
            candidate.told = True

    def _train(self, candidate: Candidate) -> None:
        state, architecture = self._state, self._state.architecture(candidate)
        if not (costs := measured_costs(state, self._costs, self._supervisor, architecture)):
            return
        candidate.latency_ms, candidate.failure = costs.latency, over_cap(state.spec.space, costs)
        if not candidate.failure:
            teacher = candidates_teacher(state, self._costs, architecture)
            task = self._task(architecture, candidate.seconds, teacher)
            if earns_full_training(state, self._supervisor, candidate, task):
                self._supervisor.want(candidate, task)

    def _task(self, architecture: Architecture, seconds: float | None, teacher: Teacher | None) -> TrainCandidate:
        inputs = self._state.training_inputs(architecture)
        recipe = with_augmentation(self._state, self._state.spec.training)
        recipe = recipe.model_copy(update={"short_epochs": None})  # it is no part of a training, or of its key
        return TrainCandidate(**inputs, recipe=recipe, seconds=seconds, teacher=teacher)
