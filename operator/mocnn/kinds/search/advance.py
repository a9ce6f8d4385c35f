"""A search's part of a pass: lay the groundwork, explore, and train the models."""

from mocnn.api.errors import InputError
from mocnn.api.status import Cause, Phase
from mocnn.engine.state import Standing
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.exploration import Exploration
from mocnn.kinds.search.finals import pursue_models, time_models
from mocnn.kinds.search.groundwork import lay_groundwork, preparation_of, survey_name
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.timetable import read_clock, set_clock
from mocnn.store import keys


def advance_search(state: SearchState, supervisor: Supervisor) -> Standing:
    read_clock(state, supervisor.now)
    state.shelf.recall(supervisor.store, state.uid, state.candidates, _named_candidates(state))
    return _advance(state, supervisor)


def conclude_search(state: SearchState, supervisor: Supervisor) -> None:
    set_clock(state, state.phase, supervisor)
    for candidate in state.shelf.shelve(supervisor.store, state.uid, state.candidates):
        state.surveys.pop(survey_name(candidate.id), None)


def _named_candidates(state: SearchState) -> set[str]:
    requests = state.spec.models
    return {name for each in requests if (name := each.architecture.id if each.architecture else each.candidate)}


def _advance(state: SearchState, supervisor: Supervisor) -> Standing:
    try:
        phase, cause = lay_groundwork(state, supervisor) or _train(state, supervisor)
    except InputError as error:
        return Phase.FAILED, Cause.of(error)

    needs_arrays = not (phase.is_final or state.spec.suspend or state.preparation.is_open)
    if needs_arrays and state.dataset and not supervisor.store.stat(keys.dataset(state.dataset.digest)):
        supervisor.withdraw_all()  # the arrays were pruned
        state.preparation.reopen()
        supervisor.want(state.preparation, preparation_of(state))
        return Phase.PREPARING, None
    return phase, cause


def _train(state: SearchState, supervisor: Supervisor) -> Standing:
    costs = CostModel(state)
    exploration = Exploration(state, costs, supervisor)
    # Models that are already known go first, or the search would leave them no slot.
    pursue_models(state, costs, supervisor, front_is_final=False)
    exploration.advance()
    if failure := exploration.failure:
        return Phase.FAILED, failure
    if not (ending := exploration.ending):
        return Phase.SEARCHING, None

    supervisor.withdraw_all()
    if not pursue_models(state, costs, supervisor, front_is_final=True):
        return Phase.TRAINING_MODELS, None
    if not time_models(state, supervisor):
        return Phase.TRAINING_MODELS, None
    for choice in state.choices:
        # A pick that nothing satisfies is an answer, which that model's status gives.
        if (failure := state.failure_of(choice)) and failure.reason != "NoSuchNetwork":
            return Phase.FAILED, Cause(reason=failure.reason, message=f"Model {choice.request.name}: {failure.message}")
    return Phase.SUCCEEDED, ending
