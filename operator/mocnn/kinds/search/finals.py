"""Turns the entries of spec.models into trained models."""

from mocnn.api.base import digest
from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.front import select
from mocnn.kinds.search.groundwork import measured_costs
from mocnn.kinds.search.state import Choice, FinalModel, SearchState, TimingRecord
from mocnn.store import keys
from mocnn.tasks.model import TrainModel
from mocnn.tasks.timing import TimeModel


def pursue_models(state: SearchState, costs: CostModel, supervisor: Supervisor, *, front_is_final: bool) -> bool:
    """Returns whether every model has been trained or has failed."""
    recipe, choices = state.spec.final_training, []
    for request in state.spec.models:
        choices.append(choice := Choice(request=request))
        try:
            architecture = _architecture(state, request, front_is_final)
            if not architecture or not measured_costs(state, costs, supervisor, architecture):
                continue
        except InputError as error:
            choice.failure = Cause.of(error)
            continue
        choice.architecture, choice.model = architecture, f"model-{digest(architecture, recipe)[:10]}"
        model = state.models.setdefault(choice.model, FinalModel(id=choice.model, architecture=architecture))
        if model.is_open:
            supervisor.want(model, TrainModel(**state.training_inputs(architecture), recipe=recipe))
    state.choices = choices
    return all(choice.failure or ((chosen := state.model(choice)) and not chosen.is_open) for choice in choices)


def time_models(state: SearchState, supervisor: Supervisor) -> bool:
    """One at a time, and after all training, so that nothing of ours shares the node. Returns whether all are done."""
    for model in filter(None, map(state.model, state.choices)):
        if not model.result or not model.result_key:
            continue
        model.timing = model.timing or TimingRecord(id=model.id.replace("model", "timing"))
        if model.timing.is_open:
            onnx = keys.model_file(model.result_key, model.result.weights_digest, keys.ONNX)
            supervisor.want(model.timing, TimeModel(onnx=onnx, threads=state.spec.latency.threads))
        if model.timing.is_open:
            return False
    return True


def _architecture(state: SearchState, request: ModelRequest, front_is_final: bool) -> Architecture | None:
    if request.architecture:
        return request.architecture
    if front_is_final:
        return select(state, request)
    if request.candidate:
        return next((state.architecture(each) for each in state.candidates if each.id == request.candidate), None)
    # A search that was extended keeps its earlier picks until it ends again.
    return next((choice.architecture for choice in state.choices if choice.request == request), None)
