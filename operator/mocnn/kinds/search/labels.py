"""Has a search's labels checked, once it is known which network is the strongest."""

from mocnn.documents.suspects import LabelCheck
from mocnn.engine.state import TaskRecord
from mocnn.kinds.search.budget import START_SECONDS
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.scheduler import Scheduler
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
