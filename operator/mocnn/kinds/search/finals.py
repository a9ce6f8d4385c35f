"""Turns the entries of spec.models into trained models."""

from mocnn.api.base import digest
from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause, Phase
from mocnn.documents.cards import INT8_ONNX
from mocnn.engine.state import ReadyModel
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.augmentation import with_augmentation
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.distillation import models_teacher
from mocnn.kinds.search.front import select
from mocnn.kinds.search.groundwork import measured_costs
from mocnn.kinds.search.state import Choice, FinalModel, SearchState, TimingRecord
from mocnn.kinds.search.timetable import Timetable
from mocnn.registry import FAMILIES
from mocnn.store.keys import ONNX
from mocnn.tasks.model import TrainModel
from mocnn.tasks.timing import TimeModel


def pursue_models(state: SearchState, costs: CostModel, supervisor: Supervisor, *, front_is_final: bool) -> bool:
    """Returns whether every model has been trained or has failed."""
    state.choices = [_choose(state, costs, supervisor, request, front_is_final) for request in state.spec.models]
    recipe, new = with_augmentation(state, state.spec.final_training), []
    for choice in state.choices:
        if not choice.architecture:
            continue
        # Two names for one network share its training.
        int8 = any(other.request.int8 for other in state.choices if other.architecture == choice.architecture)
        parts = (choice.architecture, recipe, "int8") if int8 else (choice.architecture, recipe)
        choice.model = f"model-{digest(*parts)[:10]}"
        if choice.model not in state.models:
            state.models[choice.model] = FinalModel(
                id=choice.model, architecture=choice.architecture, int8=int8 or None
            )
            plain = state.models.get(f"model-{digest(choice.architecture, recipe)[:10]}")
            if int8 and plain:
                state.models[choice.model].seconds = plain.seconds  # so that it is quantised, and not trained again
            else:
                new.append(state.models[choice.model])
    if new and (timetable := Timetable.of(state)):
        ended_before = state.phase is Phase.TRAINING_MODELS or state.phase.is_final
        _allot_time(state, costs, timetable, new, search_just_ended=front_is_final and not ended_before)

    models = [model for choice in state.choices if (model := state.model(choice))]
    for model in sorted(models, key=lambda model: model.seconds or 0, reverse=True):
        if model.is_open:
            task = TrainModel(
                **state.training_inputs(model.architecture),
                recipe=recipe,
                epochs=_epochs(state),
                seconds=model.seconds,
                teacher=models_teacher(state, costs, model.architecture),
                int8=model.int8,
            )
            supervisor.want(model, task)
    return all(choice.failure or choice.model for choice in state.choices) and not any(each.is_open for each in models)


def _choose(
    state: SearchState, costs: CostModel, supervisor: Supervisor, request: ModelRequest, front_is_final: bool
) -> Choice:
    try:
        architecture = _architecture(state, request, front_is_final)
        if architecture and measured_costs(state, costs, supervisor, architecture):
            return Choice(request=request, architecture=architecture)
    except InputError as error:
        return Choice(request=request, failure=Cause.of(error))
    return Choice(request=request)


def _epochs(state: SearchState) -> int | None:
    """A fast final model trains a multiple of what its candidate did, which training.maxEpochs may have cut short."""
    assert state.dataset
    spec = state.spec
    if spec.final_training.epochs:
        return None
    return FAMILIES[spec.space.family].epochs(sum(state.dataset.counts["train"]), spec.training.max_epochs, final=True)


def _allot_time(
    state: SearchState, costs: CostModel, timetable: Timetable, models: list[FinalModel], *, search_just_ended: bool
) -> None:
    """A model that is asked for before or after the search's end gets the models' whole share to itself."""
    wishes = []
    for model in models:
        candidate, exact = state.candidate_for(model.architecture), costs.exact(model.architecture)
        seconds = candidate.result.train_seconds if candidate and candidate.result else timetable.longest_candidate
        scoring = timetable.scoring(exact.flops if exact else 0)
        wishes.append((seconds, 2 * scoring if model.int8 else scoring))
    available = timetable.left if search_just_ended else timetable.reserve
    for model, seconds in zip(models, timetable.models(wishes, available), strict=True):
        model.seconds = seconds


def time_models(state: SearchState, supervisor: Supervisor) -> bool:
    """One at a time, and after all training, so that nothing of ours shares the node. Returns whether all are done."""
    for model in filter(None, map(state.model, state.choices)):
        is_wanted = state.spec.search.cost == "latency" or model.int8
        if not is_wanted or not model.result or not model.result_key:
            continue
        model.timing = model.timing or TimingRecord(id=model.id.replace("model", "timing"))
        if model.timing.is_open:
            ready = ReadyModel(model.result, model.result_key)
            int8_onnx = ready.file(INT8_ONNX) if INT8_ONNX in model.result.files else None
            task = TimeModel(onnx=ready.file(ONNX), int8_onnx=int8_onnx, threads=state.spec.latency.threads)
            supervisor.want(model.timing, task)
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
