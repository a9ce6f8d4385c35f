"""Estimates how many trainings a search will come to, when it will end, and what it will cost."""

import math
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from mocnn.api.status import Phase
from mocnn.kinds.search.budget import Budget
from mocnn.kinds.search.methods import method_of
from mocnn.kinds.search.records import Candidate
from mocnn.kinds.search.state import SearchState

_RECENT = 40


class Forecast(NamedTuple):
    """A forecast counts the models as well as the candidates."""

    done: int
    total: int
    finish: datetime | None = None
    gpu_hours: float | None = None


def forecast(state: SearchState, now: datetime) -> Forecast:
    """It goes by the budget's estimates of the work that is left, so a pause changes nothing."""
    budget, spec, minute = Budget(state), state.spec, now.replace(second=0, microsecond=0)
    ended = [each for each in state.choices if each.failure or ((model := state.model(each)) and not model.is_open)]
    models = max(0, len(spec.models) - sum(not state.open_training(each.architecture) for each in ended))
    done = state.archive.trained + state.archive.cached + sum(not each.is_open for each in state.candidates)
    done += len(spec.models) - models
    if state.phase.is_final:
        return Forecast(done, done)

    under_way = [each for each in state.candidates if each.current]
    queued = 0 if state.ending else max(0, (state.remaining if state.strategy else spec.search.budget) - len(under_way))
    read_at = (state.clock and state.clock.running_since) or minute
    deadline = read_at + timedelta(seconds=budget.left) if spec.time_limit and not spec.suspend else None
    # A frozen network may take no time at all, which says nothing of the others.
    tuned = (each for each in state.candidates[-_RECENT:] if each.plan and each.plan.recipe.name != "frozen")
    recent = [each for each in tuned if each.result]
    if not recent or state.phase in (Phase.SUSPENDED, Phase.PREPARING):
        return Forecast(done, done + len(under_way) + queued + models, _unless_past(deadline, now))

    each_candidate = fmean(budget.seconds_left(each, now) for each in recent)
    running = sum(bool(each.current and each.current.running_since) for each in under_way)
    slots = running if 0 < running < len(under_way) else spec.slots  # Jobs may outnumber the GPUs
    exploring = slots * (budget.left - budget.for_picks - budget.for_publishing) if deadline else math.inf
    exploring = min(exploring, (spec.max_gpu_hours or math.inf) * 3600 - state.gpu_seconds(minute))
    queued = math.ceil(min(queued, max(0, exploring) / each_candidate))
    trainings = [*under_way, *(each for each in state.later_trainings() if each.is_open)]
    seconds = [budget.seconds_left(each, minute) for each in trainings]
    each_pick = _seconds_for_a_pick(state, recent)
    unpicked = 0 if state.ending else models
    work = sum(seconds) + queued * each_candidate
    left = max([work / slots, *seconds]) + each_pick * math.ceil(unpicked / slots) + budget.for_publishing
    finish = min(filter(None, (minute + timedelta(seconds=max(left, 60)), deadline)))
    gpu_hours = (state.gpu_seconds(minute) + work + each_pick * unpicked) / 3600 if state.gpu_seconds(now) else None
    total = done + len(under_way) + queued + models
    return Forecast(done, total, _unless_past(finish, now), gpu_hours and round(gpu_hours, 4))


def _seconds_for_a_pick(state: SearchState, trained: list[Candidate]) -> float:
    """The most accurate network stands for the picks, and the least accurate for any that take the spare time."""
    method, ranked = method_of(state), sorted(trained, key=lambda each: each.result.accuracy if each.result else 0)
    wants_smaller = any(each.has_cap or each.pick in ("knee", "cheapest") for each in state.spec.models)
    likely = [ranked[-1], ranked[0]] if wants_smaller else [ranked[-1]]
    plans = (method.final(state.architecture(each), None) for each in likely)
    seconds = max(method.budget.seconds(method.with_spare_time(plan, method.budget.left)) for plan in plans)
    return min(seconds, max(0, method.budget.left))


def seconds_spent(state: SearchState) -> int | None:
    if state.clock:
        return round(state.clock.spent)
    moments = [moment for record in state.records() for moment in (record.started, record.ended) if moment]
    return round((max(moments) - min(moments)).total_seconds()) if moments else None


def _unless_past(finish: datetime | None, now: datetime) -> datetime | None:
    """Nothing tells when a search that has overrun its limit will end."""
    finish = finish and finish.replace(microsecond=0)
    return finish if finish and finish > now else None
