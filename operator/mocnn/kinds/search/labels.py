"""Has a search's labels checked, once it is known which network is the strongest."""

from mocnn.api.errors import InputError
from mocnn.documents.cards import TEST_LOGITS
from mocnn.documents.dataset import SPLITS
from mocnn.documents.suspects import LabelCheck, Suspects
from mocnn.engine.state import State, TaskRecord
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.scheduler import Scheduler
from mocnn.kinds.search.state import SearchState
from mocnn.store import Store
from mocnn.store.models import is_present, read_whole
from mocnn.tasks.labels import CheckLabels


def check_labels(scheduler: Scheduler, *, are_published: bool) -> bool:
    """Returns whether the check is over. A search does not fail with it."""
    state, supervisor = scheduler.state, scheduler.supervisor
    record = state.label_check or TaskRecord[LabelCheck](id="labels")
    if not record.is_open or not state.spec.models:
        return True
    ranked = sorted(scored(state), key=lambda each: each.result.accuracy, reverse=True)
    if not (best := next((each for each in ranked if scheduler.has_weights(each.result)), None)):
        return True
    teacher = scheduler.method.judge()
    if teacher and teacher.weights and not is_present(teacher.weights, supervisor.store):
        teacher = None
    shape = state.shape(teacher.architecture if teacher else state.architecture(best.candidate))
    strongest = state.architecture(best.candidate), shape.architecture
    # A teacher's stored features lack only the test images, which publishing has to pass anyway.
    picks = [choice for choice in state.choices if teacher and choice.architecture in strongest]
    if picks and not are_published:
        return False
    models = (model.ready for model in map(state.model, picks) if model)
    logits = next(filter(None, (model.files.get(TEST_LOGITS) for model in models if model)), None)
    seconds = scheduler.budget.for_label_check
    state.label_check = record
    supervisor.want(record, CheckLabels(shape=shape, judge=teacher or best.result, test_logits=logits, seconds=seconds))
    return not record.is_open


def suspects_of(state: State, store: Store) -> Suspects:
    record = state.label_check if isinstance(state, SearchState) else None
    if record and record.failure:
        raise InputError("LabelsNotChecked", f"Checking the labels failed: {record.failure}")
    if not record or not record.result:
        when = "A search that has candidates does that as it finishes its models."
        raise InputError("LabelsNotChecked", f"The labels of {state.name} have not been checked. {when}")
    if (content := read_whole(record.result.file, store)) is None:
        remedy = "Raise timeLimit, and the search makes it again."
        raise InputError("LabelsNotChecked", f"{record.result.file.key} is damaged or missing. {remedy}")
    return Suspects.from_bytes(content)


def unchecked_images(state: State) -> int:
    """Returns how many a finished check had no time for."""
    if not (isinstance(state, SearchState) and state.dataset and state.label_check and state.label_check.result):
        return 0
    return sum(map(state.dataset.size, SPLITS)) - state.label_check.result.checked
