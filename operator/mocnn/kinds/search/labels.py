"""Has a search's labels checked, once it is known which network is the strongest."""

from mocnn.api.errors import InputError
from mocnn.documents.suspects import LabelCheck, Suspects
from mocnn.engine.state import State, TaskRecord
from mocnn.kinds.search.budget import START_SECONDS
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.scheduler import Scheduler
from mocnn.kinds.search.state import SearchState
from mocnn.store import Store
from mocnn.store.models import read_whole
from mocnn.tasks.labels import CheckLabels

_LEAST_SECONDS, _MOST_SECONDS = 3, 120


def check_labels(scheduler: Scheduler) -> bool:
    """Returns whether that is over. A search does not fail with it."""
    state = scheduler.state
    kept = [each for each in scored(state) if each.result.weights]
    if state.has_succeeded or not kept or not state.spec.models:
        return True
    record = state.label_check = state.label_check or TaskRecord[LabelCheck](id="labels")
    if record.is_open:
        best = max(kept, key=lambda each: each.result.accuracy)
        if not scheduler.has_weights(best.result):
            return check_labels(scheduler)
        judge = scheduler.method.strongest_teacher(best.result)
        shape = state.shape(judge.architecture if judge else state.architecture(best.candidate))
        seconds = min(max(scheduler.budget.left - 3 * START_SECONDS, _LEAST_SECONDS), _MOST_SECONDS)
        scheduler.supervisor.want(record, CheckLabels(shape=shape, judge=judge or best.result, seconds=seconds))
    return not record.is_open


def suspects_of(state: State, store: Store) -> Suspects:
    record = state.label_check if isinstance(state, SearchState) else None
    if not record or not record.result:
        raise InputError(
            "LabelsNotChecked",
            f"Checking the labels failed: {record.failure}"
            if record and record.failure
            else f"The labels of {state.name} have not been checked. A search does that as it finishes its models.",
        )
    if (content := read_whole(record.result.file, store)) is None:
        remedy = "Raise timeLimit, and the search makes it again."
        raise InputError("LabelsNotChecked", f"{record.result.file.key} is damaged or missing. {remedy}")
    return Suspects.from_bytes(content)
