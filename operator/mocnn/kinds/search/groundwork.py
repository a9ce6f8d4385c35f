"""The tasks that come before any training: preparing, fetching, measuring, trying augmentations and profiling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.status import Cause, Phase
from mocnn.documents.dataset import Dataset
from mocnn.engine.state import Fetching, Standing, TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.augmentation import pursue_trial
from mocnn.kinds.search.costs import CostModel, Costs
from mocnn.kinds.search.networks import check_flops_cap
from mocnn.kinds.search.state import SPACE_SURVEY, SearchState, Surveying
from mocnn.kinds.search.timetable import Timetable
from mocnn.registry import FAMILIES
from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.prepare import Prepare
from mocnn.tasks.profile import Profile
from mocnn.tasks.survey import Measure


def lay_groundwork(state: SearchState, supervisor: Supervisor) -> Standing | None:
    """None once all of it is done."""
    # Not while a task runs: none of these keeps a checkpoint, so a raised limit would begin it again.
    is_idle = not state.candidates and not any(record.current for record in state.records())
    if is_idle and (timetable := Timetable.of(state)) and (error := timetable.too_short()):
        raise error
    space = state.spec.space
    family = FAMILIES[space.family]
    first: list[TaskRecord[Any]] = [state.preparation]
    if state.preparation.is_open:
        supervisor.want(state.preparation, preparation_of(state))
    if names := family.asset_names(space):
        state.fetching = state.fetching or Fetching(id="assets")
        first.append(state.fetching)
        if state.fetching.is_open:
            supervisor.want(state.fetching, FetchAssets(family=family.name, names=names))
    _settle_dataset(state)
    if standing := _unfinished(first):
        return standing

    assert state.dataset
    second: list[TaskRecord[Any]] = []
    if not family.outline(space.architecture([low for low, _ in space.bounds]), state.dataset.image_size):
        survey = state.surveys.setdefault(SPACE_SURVEY, Surveying(id=SPACE_SURVEY))
        if survey.is_open:
            supervisor.want(survey, _measure(state, None))
        second.append(survey)
    if trial := pursue_trial(state, supervisor):
        second.append(trial)
    if standing := _unfinished(second):
        return standing

    if state.spec.search.cost != "latency":
        return None
    if state.profiling.is_open:
        supervisor.want(state.profiling, _profile(state, state.dataset))
    return _unfinished([state.profiling])


def preparation_of(state: SearchState) -> Prepare:
    family = FAMILIES[state.spec.space.family]
    return Prepare(
        dataset=state.spec.dataset,
        largest_size=family.largest_size(state.spec.space),
        fit=None if family.fit == "pad" else family.fit,  # the default, left out for the sake of a pinned trainer
        method=1 if state.dataset and state.dataset.fit is None else None,  # only 0.1.0 recorded no fit
    )


def measured_costs(
    state: SearchState, costs: CostModel, supervisor: Supervisor, architecture: Architecture
) -> Costs | None:
    """None while a task measures it. Raises InputError if it can't be built."""
    if exact := costs.exact(architecture):
        return exact
    state.asset(architecture)  # refuses one that needs what was never fetched
    name = survey_name(architecture.id)
    survey = state.surveys.setdefault(name, Surveying(id=name))
    if survey.failure:
        raise InputError("InvalidNetwork", str(survey.failure))
    if survey.is_open:
        supervisor.want(survey, _measure(state, [architecture]))
    return None


def survey_name(network_id: str) -> str:
    return network_id.replace("net", "cost")


def _unfinished(records: Sequence[TaskRecord[Any]]) -> Standing | None:
    if failure := next((record.failure for record in records if record.failure), None):
        return Phase.FAILED, failure
    return (Phase.PREPARING, None) if any(record.is_open for record in records) else None


def _measure(state: SearchState, architectures: list[Architecture] | None) -> Measure:
    assert state.dataset
    timetable = Timetable.of(state)
    return Measure(
        space=state.spec.space,
        dataset_digest=state.dataset.digest,
        assets=state.assets,
        metric=state.spec.search.metric,
        with_workload=state.spec.search.cost == "latency",
        seconds=timetable.survey if timetable else None,
        architectures=architectures,
    )


def _profile(state: SearchState, dataset: Dataset) -> Profile:
    spec, costs = state.spec, CostModel(state)
    check_flops_cap(spec, costs)
    by_flops = {each.flops: each for each in costs.sample if each.flops <= (spec.space.max_flops or math.inf)}
    ranked = [by_flops[flops].architecture for flops in sorted(by_flops)]
    ranks = np.linspace(0, len(ranked) - 1, min(len(ranked), spec.latency.networks))
    return Profile(
        space=spec.space,
        image_size=dataset.image_size,
        classes=len(dataset.classes),
        threads=spec.latency.threads,
        networks=spec.latency.networks,
        architectures=[ranked[round(rank)] for rank in ranks] or None,
        assets=state.assets or None,
    )


def _settle_dataset(state: SearchState) -> None:
    prepared = state.preparation.result
    if prepared and state.dataset and prepared.digest != state.dataset.digest:
        state.preparation.result = prepared = None
        state.preparation.failure = Cause(
            reason="DatasetChanged",
            message="The prepared arrays were removed, and the source no longer holds the images that this search "
            "began with. Restore them and make any edit to the spec, or apply a new search.",
        )
    state.dataset = prepared or state.dataset
