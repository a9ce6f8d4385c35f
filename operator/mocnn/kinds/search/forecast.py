"""Estimates how many trainings a search will come to, when it will end, and what it will cost."""

import math
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any, NamedTuple

from mocnn.api.status import Phase
from mocnn.engine.state import TaskRecord
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.timetable import Timetable

_PACE_WINDOW = 40
_FINAL_TO_CANDIDATE = 3
"""How much longer a final model trains than its candidate, where the spec doesn't say."""


class Forecast(NamedTuple):
    """Final models are included in all of it."""

    done: int
    total: int
    finish: datetime | None = None
    gpu_hours: float | None = None


def forecast(state: SearchState, now: datetime) -> Forecast:
    """It counts from the last result, so it changes only when something does, or when it is overdue."""
    models = {model.id: model for choice in state.choices if (model := state.model(choice))}.values()
    unpicked = len(state.spec.models) - sum(bool(choice.model or choice.failure) for choice in state.choices)
    shelf = state.shelf
    records: list[TaskRecord[Any]] = [*state.candidates, *models]
    done = shelf.trained + shelf.cached + sum(not record.is_open for record in records)
    models_left = max(0, unpicked) + sum(model.is_open for model in models)
    if state.phase.is_final:
        return Forecast(done, done)

    candidates_left = state.remaining if state.strategy else state.spec.search.budget
    if state.phase is Phase.TRAINING_MODELS:
        candidates_left = 0
    trained = [each for each in state.candidates if each.started and each.ended]
    spans = sorted((each.ended, each.started) for each in trained if each.started and each.ended)[-_PACE_WINDOW:]
    timetable = Timetable.of(state)
    deadline = now + timedelta(seconds=timetable.left) if timetable else None
    if state.phase is Phase.SUSPENDED:
        return Forecast(done, done + candidates_left + models_left)
    if not spans:
        return Forecast(done, done + candidates_left + models_left, deadline and _not_past(deadline, now))

    latest = max(record.ended for record in records if record.ended)
    pace = (spans[-1][0] - min(started for _, started in spans)) / len(spans)
    running = sum(candidate.is_open for candidate in state.candidates)
    spent = shelf.gpu_seconds + sum(candidate.gpu_seconds for candidate in state.candidates)
    gpu_seconds_each = spent / (shelf.trained + len(trained))
    if state.spec.max_gpu_hours and spent:
        affordable = max(0, state.spec.max_gpu_hours * 3600 - spent) / gpu_seconds_each
        candidates_left = min(candidates_left, math.ceil(affordable))
    if timetable and pace:
        affordable = max(0, timetable.left - timetable.reserve) / pace.total_seconds()
        candidates_left = min(candidates_left, max(running, int(affordable)))

    epochs = fmean([len(each.result.losses) for each in trained if each.result] or [1])
    longer = state.spec.final_training.epochs / epochs if state.spec.final_training.epochs else _FINAL_TO_CANDIDATE
    one_model = longer * sum((ended - started for ended, started in spans), timedelta()) / len(spans)
    finish = latest + pace * candidates_left + one_model * math.ceil(models_left / state.spec.slots)
    gpu_seconds = shelf.gpu_seconds + sum(record.gpu_seconds for record in state.records())
    gpu_seconds += gpu_seconds_each * (candidates_left + longer * models_left)
    return Forecast(
        done,
        done + candidates_left + models_left,
        _not_past(min(finish, deadline or finish), now),
        round(gpu_seconds / 3600, 4) or None,
    )


def seconds_spent(state: SearchState) -> int | None:
    if state.clock:
        return round(state.clock.spent)
    moments = [moment for record in state.records() for moment in (record.started, record.ended) if moment]
    return round((max(moments) - min(moments)).total_seconds()) if moments else None


def _not_past(finish: datetime, now: datetime) -> datetime:
    """Overdue work is expected within the next minute or two, which outlasts the wait for the next pass."""
    soonest = now.replace(second=0, microsecond=0) + timedelta(minutes=2)
    return finish.replace(microsecond=0) if finish > now + timedelta(seconds=30) else soonest
