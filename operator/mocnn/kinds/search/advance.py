"""A search's part of a pass: set up, explore, and make models of the picks."""

from mocnn.api.errors import InputError
from mocnn.api.status import Cause, Phase
from mocnn.engine.state import Standing
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.budget import Budget
from mocnn.kinds.search.clock import Clock
from mocnn.kinds.search.exploration import Exploration
from mocnn.kinds.search.labels import check_labels
from mocnn.kinds.search.origin import find_origin
from mocnn.kinds.search.picks import Picks
from mocnn.kinds.search.scheduler import Scheduler, survey_name
from mocnn.kinds.search.setup import prepare_again, set_up
from mocnn.kinds.search.state import SearchState

_SPARE_WEIGHTS_BYTES = 200e6


def advance_search(state: SearchState, supervisor: Supervisor) -> Standing:
    state.clock = state.clock or (Clock() if state.spec.time_limit else None)
    if state.clock:
        state.clock.read(supervisor.now)
    named = {each.architecture.id if each.architecture else each.candidate for each in state.spec.models}
    state.archive.recall(supervisor.store, state.uid, state.candidates, set(filter(None, named)))
    try:
        phase, cause = find_origin(state, supervisor) or set_up(state, supervisor) or _train(state, supervisor)
    except InputError as error:
        return Phase.FAILED, Cause.of(error)
    if not (phase.is_final or state.spec.suspend) and prepare_again(state, supervisor):
        return Phase.PREPARING, None
    return phase, cause


def _train(state: SearchState, supervisor: Supervisor) -> Standing:
    scheduler = Scheduler(state, supervisor)
    exploration, picks = Exploration(scheduler), Picks(scheduler)
    if not state.ending:  # models that are already known go first, or the search would leave them no slot
        picks.advance(front_is_final=False)
    front_is_final = exploration.advance()
    if failure := exploration.failure:
        return Phase.FAILED, failure
    are_published = picks.advance(front_is_final=front_is_final)
    are_checked = front_is_final and check_labels(scheduler, are_published=are_published)
    if not (are_checked and are_published and picks.time_models()):
        return Phase.TRAINING_MODELS if state.ending else Phase.SEARCHING, None
    for choice in state.choices:
        # A pick that nothing satisfies is an answer, which that model's status gives.
        if (failure := state.failure_of(choice)) and failure.reason != "NoSuchNetwork":
            return Phase.FAILED, Cause(reason=failure.reason, message=f"Model {choice.request.name}: {failure.message}")
    state.has_succeeded = True
    for candidate in state.candidates:
        candidate.required = False
    return Phase.SUCCEEDED, state.ending


def conclude_search(state: SearchState, supervisor: Supervisor) -> None:
    if clock := state.clock:
        is_running = any(record.current and record.current.running_since for record in state.records())
        is_waiting = state.phase is Phase.PENDING or (supervisor.obstacle and not is_running)
        is_stopped = state.phase.is_final or state.spec.suspend or is_waiting
        clock.running_since = None if is_stopped else supervisor.now
        if state.phase.is_final and state.ending and state.spec.time_limit:
            clock.overtime = Budget(state).overtime
    _drop_spare_weights(state, supervisor)
    for candidate in state.archive.add(supervisor.store, state.uid, state.candidates):
        state.surveys.pop(survey_name(candidate.id), None)
        if candidate.attempts and candidate.result and candidate.result.weights:
            supervisor.store.delete(candidate.result.weights.key)


def _drop_spare_weights(state: SearchState, supervisor: Supervisor) -> None:
    """No pick would choose these, but a user may name one, so the most accurate stay while there is room."""
    trained = [each for each in (*state.candidates, *state.later_trainings()) if each.attempts]
    networks = [each.result for each in trained if each.result]
    networks += [each.short for each in state.candidates if each.short and each.attempts]
    needed, room = state.needed_weights(), _SPARE_WEIGHTS_BYTES
    for network in sorted(networks, key=lambda each: each.accuracy, reverse=True):
        if network.weights and network.weights.key not in needed:
            room -= network.weights.checksum.size or 0
            if room < 0:
                supervisor.store.delete(network.weights.key)
                network.weights = None
