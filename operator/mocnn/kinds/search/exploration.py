"""Carries points from the strategy to the scheduler, and results back."""

import math
from collections.abc import Callable
from functools import cached_property, partial

from mocnn.api.errors import InputError
from mocnn.api.search import ModelRequest, Selection
from mocnn.api.status import Cause
from mocnn.kinds.search.budget import START_SECONDS
from mocnn.kinds.search.costs import Costs
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.records import Candidate
from mocnn.kinds.search.scheduler import Scheduler
from mocnn.kinds.search.short_trials import judge_short_trial, train_candidate
from mocnn.kinds.search.space import integer_space, over_cap
from mocnn.search import Point, Strategy, create_strategy

_NEVER_TRAINED = ("InvalidNetwork", "OverCap")
"""These say nothing of the other candidates and cost no GPU, so they don't count toward maxFailures."""
_CLUSTERS_FAULT = ("GpuUnusable", "GpuDriverTooOld", "OutOfScratch", "TrainerTooOld")
"""Every candidate would fail alike, so the search stops at once, and an edit tries this one again."""
_COMPLETED = Cause(reason="Completed", message="The search has run its course.")


class Exploration:
    """The exploration asks the strategy for candidates, has them trained, and tells it their scores."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._state, self._spec = scheduler, scheduler.state, scheduler.state.spec
        self._budget, self._costs, self._method = scheduler.budget, scheduler.costs, scheduler.method
        self._has_time = self._budget.for_candidate > 2 * START_SECONDS or not self._state.candidates
        self._is_busy = False
        self._forerunners: list[Point] = []

    def advance(self) -> bool:
        """Fill the free slots, and return whether the front is final. Cached candidates take no slot."""
        state, stop = self._state, self._stop()
        state.ending = state.ending or stop
        if not stop:
            self._require()
        for candidate in sorted(state.candidates, key=lambda each: (each.is_open, not each.required)):
            if not candidate.told:
                self._schedule(candidate, may_train=not stop and (candidate.required or not state.ending))
        if not state.ending and not self._spec.search.budget:
            state.ending = _COMPLETED
        if not state.ending and not self.failure and self._scheduler.supervisor.has_room:
            self._train_the_strongest()
            if self._ask() and not self._is_busy:
                state.ending = self._ending()
        if "_strategy" in vars(self):  # a pass that only waits is spared the work of restoring it
            state.cost_range = state.cost_range or self._strategy.space.cost_range
            state.strategy, state.generation = self._strategy.state(), self._strategy.generation
            state.remaining = 0 if self._strategy.finished else self._strategy.remaining
        return state.ending is not None and not self._is_busy

    @property
    def failure(self) -> Cause | None:
        candidates, ending = self._state.candidates, self._state.ending
        failures = [candidate.failure for candidate in candidates if candidate.failure]
        if blocker := next((each for each in failures if each.reason in _CLUSTERS_FAULT), None):
            return blocker
        last = f" The last failure was {failures[-1]}" if failures else ""
        if (count := sum(each.reason not in _NEVER_TRAINED for each in failures)) >= self._spec.max_failures:
            return Cause(reason="TooManyFailures", message=f"{count} candidates failed (maxFailures).{last}")
        if self._is_searched and ending and not self._is_busy and not any(each.result for each in candidates):
            return Cause(reason="NoResults", message=f"No candidate gave a result.{last or ' ' + ending.message}")
        return None

    @property
    def _is_searched(self) -> bool:
        """Otherwise every model names its architecture, and no candidate is wanted."""
        return bool(self._spec.search.budget) or not all(each.architecture for each in self._spec.models)

    def _require(self) -> None:
        """Every capped pick gets a network within its cap, the largest first. The baseline follows."""
        if not self._state.candidates:
            self._require_earlier_picks()
        answered = [choice.request for choice in self._state.choices] if self._state.has_succeeded else []
        required = (each for each in self._state.candidates if each.required and each.is_open)
        # One that no longer fits, after waiting for its turn, gives way to a smaller one.
        awaited = [each.point for each in required if each.current or self._is_possible(self._for_required, each.point)]
        for request in sorted((each for each in self._unmet if each not in answered), key=_caps, reverse=True):
            aim = self._costs.aim(request)
            if not any(aim(self._costs.at(point)) for point in awaited):
                self._claim(self._method.favourite(partial(self._is_possible, self._for_required, aim=aim)))
        if not self._state.ending and self._is_searched:
            self._claim(self._method.baseline(partial(self._is_possible, self._for_required)))

    def _require_earlier_picks(self) -> None:
        """A retraining begins with them."""
        for point in self._earlier_picks:
            is_strongest = point == self._earlier_strongest
            allowance = self._budget.for_strongest(self._costs.at(point).flops) if is_strongest else self._for_required
            if self._is_possible(allowance, point) and self._claim(point) and is_strongest:
                self._state.strongest = point

    @cached_property
    def _earlier_picks(self) -> dict[Point, list[ModelRequest]]:
        """Each comes with the entries of spec.models that picked it. The costliest is first."""
        return {
            point: requests
            for point, inherited in self._method.inherited.items()
            if (requests := [each for each in inherited.picked_by if each in self._spec.models])
        }

    @cached_property
    def _earlier_strongest(self) -> Point | None:
        picks = self._earlier_picks.items()
        return next((point for point, requests in picks if not all(each.has_cap for each in requests)), None)

    def _train_the_strongest(self) -> None:
        """It is chosen only once a slot is free for it, by the time that is left then."""
        if self._method.prior and not self._state.strongest:
            self._state.strongest = self._method.favourite(self._may_be_strongest)
            if (candidate := self._claim(self._state.strongest)) and not candidate.told:
                self._schedule(candidate, may_train=True)

    def _may_be_strongest(self, point: Point) -> bool:
        """It takes much of the time, so some pick must have a use for it. A retraining knows which network it is."""
        if self._earlier_strongest not in (None, point):
            return False
        costs = self._costs.at(point)
        is_wanted = not self._aims or any(aim(costs) for aim in self._aims)
        return is_wanted and self._is_possible(self._budget.for_strongest(costs.flops), point)

    @cached_property
    def _aims(self) -> list[Callable[[Costs], bool]]:
        return list(map(self._costs.aim, self._spec.models))

    def _claim(self, point: Point | None) -> Candidate | None:
        if candidate := next((each for each in self._state.candidates if each.point == point), None):
            candidate.required |= candidate.is_open
        elif point and not self._strategy.has_taken(point):
            self._strategy.claim(point)
            candidate = self._add(point)
            candidate.required = True
        return candidate

    def _ask(self) -> bool:
        """Returns whether the strategy has nothing more for now that there is time for."""
        for _ in range(self._strategy.quick_asks if self._has_time else 0):
            if not self._scheduler.supervisor.has_room or (point := self._strategy.ask()) is None:
                return self._scheduler.supervisor.has_room
            self._schedule(self._add(point), may_train=True)
        return not self._has_time or self._strategy.finished

    def _add(self, point: Point) -> Candidate:
        name = self._spec.space.architecture(point).id
        self._state.candidates.append(Candidate(id=name, point=point, generation=self._strategy.generation))
        return self._state.candidates[-1]

    def _schedule(self, candidate: Candidate, *, may_train: bool) -> None:
        try:
            self._train(candidate, may_train)
        except InputError as error:
            candidate.failure = Cause.of(error)
        if not candidate.is_open and not (candidate.failure and candidate.failure.reason in _CLUSTERS_FAULT):
            result = candidate.result
            is_timed = result and candidate.plan and candidate.plan.recipe.name == "fast"
            seconds = sum(each.train_seconds for each in (result, candidate.short) if each) if is_timed else None
            self._strategy.tell(candidate.point, result.accuracy if result else candidate.estimate, seconds)
            candidate.told = True

    def _train(self, candidate: Candidate, may_train: bool) -> None:
        """A candidate that there is no time for stays open, and waits for the limit to be raised."""
        architecture = self._state.architecture(candidate)
        if candidate.result:
            judge_short_trial(self._state, candidate, self._method.candidate(architecture))
        if not candidate.is_open or not may_train:
            return
        is_next_in_line = (
            candidate.required
            and not candidate.current
            and not self._method.ancestor(architecture)
            and any(self._method.can_derive(each, candidate.point) for each in self._forerunners)
        )
        if is_next_in_line or not (costs := self._scheduler.exact_costs(architecture)):
            self._is_busy = True
            return
        candidate.shipped, candidate.failure = costs.shipped, over_cap(self._spec.space, costs)
        plan = self._method.candidate(architecture)
        allowance = self._for_required if candidate.required else self._budget.for_candidate
        if candidate.point == self._state.strongest:
            allowance = self._budget.for_strongest(costs.flops)
        if not candidate.failure and train_candidate(self._scheduler, candidate, plan, allowance):
            self._is_busy |= candidate.is_open
            self._forerunners += [candidate.point] if candidate.required and candidate.is_open else []
            if candidate.result:  # the cache had it, and it may have been a short trial
                self._train(candidate, may_train)
        elif candidate.point == self._state.strongest:  # a smaller one takes its place
            self._state.strongest, candidate.required = None, False

    def _stop(self) -> Cause | None:
        """Some limits end even the candidates that are running."""
        state, budget, hours = self._state, self._budget, self._spec.max_gpu_hours
        used = state.archive.gpu_seconds + sum(map(self._scheduler.supervisor.gpu_seconds, state.candidates))
        if hours and used >= hours * 3600:
            return Cause(reason="GpuHoursSpent", message="The search reached maxGpuHours. Raise it to go on.")
        is_overdue = budget.left < budget.for_publishing / 2 and any(each.result for each in state.candidates)
        return state.ending or self._ending() if is_overdue else None

    def _ending(self) -> Cause:
        budget = self._budget
        if self._strategy.finished and (not self._strategy.remaining or budget.for_candidate >= budget.for_longest):
            return _COMPLETED
        plan = self._method.candidate(self._spec.space.architecture(self._costs.cheapest))
        seconds = max(budget.seconds(plan, budget.fewest_epochs(plan)), 2 * START_SECONDS)
        if not any(candidate.result or candidate.failure for candidate in self._state.candidates):
            budget.check_limit(seconds)
        message = f"The search has used its share of timeLimit. To go on, raise it past {budget.limit_for(seconds)}."
        return Cause(reason="TimeSpent", message=message)

    @cached_property
    def _unmet(self) -> list[Selection]:
        """In a search that has succeeded, any network within a new pick's caps will do."""
        results = [each.costs for each in scored(self._state)]

        def is_met(request: Selection) -> bool:
            is_within = partial(Costs.within, limits=request)
            return any(map(is_within if self._state.has_succeeded else self._costs.aim(request), results))

        return [each for each in self._spec.models if each.has_cap and not is_met(each)]

    @property
    def _for_required(self) -> float:
        """The capped picks' networks and the baseline may take nearly all of the time, one after another."""
        return self._budget.for_required(max(1, len(self._unmet)) * self._spec.slots + 1)

    def _is_possible(self, allowance: float, point: Point, aim: Callable[[Costs], bool] = lambda _: True) -> bool:
        """Whether the point is within the caps, and can be trained in the allowance and then published."""
        if self._method.prior and not self._method.prior(point):
            return False
        if over_cap(self._spec.space, costs := self._costs.at(point)) or not aim(costs):
            return False
        allowance = min(allowance, self._budget.left - self._budget.publishing(costs.flops) * bool(self._spec.models))
        architecture = self._spec.space.architecture(point)
        return allowance == math.inf or self._budget.fit(self._method.candidate(architecture), allowance) is not None

    @cached_property
    def _strategy(self) -> Strategy:
        settings, budget = self._spec.search, self._budget
        # Once time is up, what the strategy queues is for the day that the limit is raised.
        allowed = partial(self._is_possible, budget.for_candidate if self._has_time else math.inf)
        space = integer_space(self._spec, self._costs, allowed, self._method.prior)
        # The list must not follow the clock, or each pass would put a new favourite at its head.
        is_possible = partial(self._is_possible, budget.for_longest)
        hints = [*filter(is_possible, self._method.inherited), *self._method.hints(is_possible)]
        space.hints = list(dict.fromkeys(hints))
        sizes = {"budget": max(1, settings.budget), "seed": settings.seed, "population": settings.population}
        return create_strategy(settings.algorithm, space, **sizes, state=self._state.strategy)


def _caps(request: Selection) -> list[float]:
    return [cap or math.inf for cap in request.caps]
