"""The tasks that come before any training: preparing the images, fetching assets, and surveying the networks."""

import math
from collections.abc import Sequence
from typing import Any

from mocnn.api.errors import InputError
from mocnn.api.status import Cause, Phase
from mocnn.api.training import Metric
from mocnn.documents.dataset import Dataset
from mocnn.documents.survey import Survey
from mocnn.engine.assets import fetch_assets
from mocnn.engine.state import Fetching, Standing, TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.families.base import FAMILIES
from mocnn.families.workload import PEAK
from mocnn.kinds.search.budget import Budget
from mocnn.kinds.search.latency import survey_latency
from mocnn.kinds.search.methods import method_of
from mocnn.kinds.search.origin import settle_origin
from mocnn.kinds.search.scheduler import survey_task
from mocnn.kinds.search.state import SPACE_SURVEY, SearchState
from mocnn.store import keys
from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.prepare import Prepare

_WORTH_WIDENING = 1.5
"""A survey that time cut short is made again once it can have this many times as long."""
_NEW_SPLIT = "Its first candidates were scored under an earlier mocnn, on another split of these images."


def set_up(state: SearchState, supervisor: Supervisor) -> Standing | None:
    """Returns None once all of it is done."""
    budget, space = Budget(state), state.spec.space
    # Not while a task runs: none of these keeps a checkpoint, so a raised limit would begin it again.
    if not state.candidates and not any(record.current for record in state.records()):
        budget.check_limit()
    if standing := _unfinished([_prepare(state, supervisor), _fetch(state, supervisor)]):
        return standing

    assert state.dataset
    _check_metric(state.metric, state.dataset)
    survey, smallest = None, space.architecture([low for low, _ in space.bounds])
    if not FAMILIES[space.family].outline(smallest, state.dataset.image_size):
        survey = state.surveys.setdefault(SPACE_SURVEY, TaskRecord[Survey](id=SPACE_SURVEY))
        if survey.result and _is_outgrown(survey.result, state, budget):
            survey.reopen()
        if survey.is_open:
            task = survey_task(state, budget.for_survey)
            task.earlier = _earlier_survey(state, budget)
            supervisor.want(survey, task)
    if standing := _unfinished([survey, method_of(state).set_up(supervisor)]):
        return standing

    return _unfinished([survey_latency(state, supervisor, budget)]) if state.spec.is_timed else None


def prepare_again(state: SearchState, supervisor: Supervisor) -> bool:
    """Returns whether the arrays were pruned or found damaged. All other work then waits for them."""
    if state.preparation.is_open or not state.dataset or supervisor.store.stat(keys.dataset(state.dataset.digest)):
        return False
    supervisor.withdraw_all()
    state.preparation.reopen()
    _prepare(state, supervisor)
    return True


def _check_metric(metric: Metric, dataset: Dataset) -> None:
    if metric not in dataset.metrics:
        labels = "any number of labels" if dataset.multi_label else "one label"
        raise InputError(
            "InvalidSpec",
            f"search.metric is {metric}, but an image of this dataset has {labels}, which takes "
            f"{' or '.join(dataset.metrics)}. Start a new search that leaves search.metric out.",
        )


def _earlier_survey(state: SearchState, budget: Budget) -> Survey | None:
    """A retraining goes by it if the space and the problem are the same, and so are most of the images."""
    assert state.dataset
    origin, changes = state.origin, state.dataset.changes
    if not (origin and origin.survey and changes) or _is_outgrown(origin.survey, state, budget):
        return None
    is_alike = origin.space == state.spec.space and origin.ancestor.dataset.metrics == state.dataset.metrics
    return origin.survey if is_alike and changes.kept >= state.dataset.images / 2 else None


def _is_outgrown(survey: Survey, state: SearchState, budget: Budget) -> bool:
    """There is time for a wider one, or a new cap needs counts that an earlier release did not make."""
    if state.first_format < 3 and state.has_new_device_cap:
        return not any(PEAK in (each.workload or ()) for each in survey.networks)
    seconds = budget.for_survey or math.inf
    return bool(survey.cut_short_at and not state.ending and seconds >= _WORTH_WIDENING * survey.cut_short_at)


def _unfinished(records: Sequence[TaskRecord[Any] | None]) -> Standing | None:
    if failure := next((record.failure for record in records if record and record.failure), None):
        return Phase.FAILED, failure
    return (Phase.PREPARING, None) if any(record and record.is_open for record in records) else None


def _prepare(state: SearchState, supervisor: Supervisor) -> TaskRecord[Dataset]:
    record, family, earlier = state.preparation, FAMILIES[state.spec.space.family], state.dataset
    if record.is_open:
        size, spec = family.largest_size(state.spec.space), state.spec.dataset
        supervisor.want(
            record,
            Prepare(
                dataset=spec.labelled,
                unlabelled=spec.unlabelled,
                unknown=spec.unknown,
                largest_size=size,
                fit=family.fit,
                ancestors=[each.ancestor for each in state.origin.choices] if state.origin else [],
            ),
        )
    if not record.result or not earlier or record.result.digest == earlier.digest:
        state.dataset = earlier or record.result
        if earlier and record.result:
            earlier.unknown = record.result.unknown  # these images are no part of the digest
        elif record.result:
            settle_origin(state)
    elif not earlier.scenes and record.result.classes == earlier.classes:  # an earlier release split them
        state.dataset = record.result
        state.dataset.notes.append(_NEW_SPLIT)
        for network in state.networks():
            network.weights = None  # it has trained on images that are now held out
    else:
        record.result = None
        record.failure = Cause(
            reason="DatasetChanged",
            message="The prepared arrays were removed, and the source no longer holds the images that this search "
            "began with. Restore them and make any edit to the spec, or apply a new search.",
        )
    return record


def _fetch(state: SearchState, supervisor: Supervisor) -> Fetching | None:
    family = FAMILIES[state.spec.space.family]
    names = family.asset_names(state.spec.space)
    if not names or (state.phase is Phase.SUCCEEDED and state.assets):  # it may have no more use for them
        return None
    record = state.fetching = state.fetching or Fetching(id="assets")
    assets = fetch_assets(record, FetchAssets(family=family.name, names=names), state.assets, supervisor)
    state.assets = assets or state.assets
    return None if assets else record
