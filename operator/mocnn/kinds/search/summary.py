"""Summarises a search's state as a status of bounded size."""

from datetime import UTC, datetime

import numpy as np

from mocnn.api.duration import format_duration
from mocnn.api.search_status import CandidateFailure, ModelStatus, SearchStatus
from mocnn.kinds.search.advice import advice_on, warning_about
from mocnn.kinds.search.forecast import forecast, seconds_spent
from mocnn.kinds.search.front import exact_front, scored
from mocnn.kinds.search.records import Choice
from mocnn.kinds.search.state import SearchState
from mocnn.search import pareto

_MAX_FRONT = 64


def summarise_search(state: SearchState, now: datetime | None = None) -> SearchStatus:
    now = now or datetime.now(UTC)
    front, expected = exact_front(state), forecast(state, now)
    results = [candidate for candidate in state.candidates if candidate.result]
    trained = sum(candidate.attempts > 0 for candidate in results)
    failures = [
        CandidateFailure(id=candidate.id, **candidate.failure.plain())
        for candidate in state.candidates
        if candidate.failure
    ]
    choices = {choice.request.name: choice for choice in state.choices}
    return SearchStatus(
        **state.standing(now),
        generation=state.generation,
        trained=trained + state.archive.trained,
        cached=len(results) - trained + state.archive.cached,
        failed=len(failures),
        front_size=len(front),
        best_accuracy=round(front[-1].accuracy, 4) if front else None,
        hypervolume=_hypervolume(state),
        done=expected.done,
        total=expected.total,
        progress=f"{expected.done}/{expected.total}",
        seconds_spent=seconds_spent(state),
        estimated_finish=expected.finish,
        time_left=format_duration((expected.finish - now).total_seconds()) if expected.finish else None,
        projected_gpu_hours=expected.gpu_hours,
        advice=list(advice_on(state)) or None,
        dataset=state.dataset.status(state.metric) if state.dataset else None,
        latency=state.latency_survey.result.quality if state.latency_survey.result else None,
        front=[front[int(index)] for index in np.linspace(0, len(front) - 1, min(len(front), _MAX_FRONT))],
        failures=failures[-5:],
        models=[_model(state, choices.get(request.name, Choice(request=request))) for request in state.spec.models],
    )


def _hypervolume(state: SearchState) -> float | None:
    if not (points := [each.objectives for each in scored(state)]) or not state.cost_range:
        return None
    costs = [*state.cost_range, *(cost for _, cost in points)]  # the range is an estimate, made before any training
    return round(pareto.hypervolume(points, min(costs), max(costs)), 4)


def _model(state: SearchState, choice: Choice) -> ModelStatus:
    status = ModelStatus(name=choice.request.name, phase="Pending", architecture=choice.architecture)
    model = state.model(choice)
    if failure := state.failure_of(choice):
        status.phase, status.failure = "Failed", failure
    elif model and model.result:
        status.phase, status.flops, status.test_accuracy = "Ready", model.result.flops, model.result.test_accuracy
        measured = model.measured(choice.request)
        status.warning = warning_about(state, model.result, choice.request, measured)
        status.latency_ms = measured.latency if measured else None
    elif (record := state.open_training(choice.architecture) or model) and record.current:
        status.phase = "Training"
    return status
