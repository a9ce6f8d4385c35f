"""Has a sample of a search's networks timed, so that the latency of the others can be predicted."""

import math
from contextlib import suppress

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.documents.latency import LatencySurvey
from mocnn.engine.state import TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.budget import Budget
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.space import check_flops_cap
from mocnn.kinds.search.state import SearchState
from mocnn.tasks.latency import SurveyLatency

_MOST_FLOPS_PER_MILLISECOND = 200e6
"""No thread runs a network faster."""
_USUAL_REACH, _ANY_REACH = 2, 1e6
"""These milliseconds are for picks that cap only their size, and for a whole front."""


def survey_latency(state: SearchState, supervisor: Supervisor, budget: Budget) -> TaskRecord[LatencySurvey]:
    """It is made again if a new pick needs slower networks, or int8."""
    assert state.dataset
    spec, record = state.spec, state.latency_survey
    picks = [each for each in spec.models if any(each.device_caps)]
    reach = max((each.max_latency or _USUAL_REACH for each in picks), default=0)
    reach = max(reach, (spec.space.max_latency or _ANY_REACH) if spec.search.cost == "latency" else 0)
    int8, (reached, had_int8) = any(each.int8 for each in picks), state.timed_for
    is_covered = reach <= reached and (had_int8 or not int8)
    if record.result and not is_covered and (state.has_new_device_cap or not state.has_succeeded):
        record.reopen()
    costs = CostModel(state)
    if record.is_open:
        check_flops_cap(spec.space, costs)
        most = max(reach * spec.latency.threads * _MOST_FLOPS_PER_MILLISECOND, 2 * costs.at(costs.cheapest).flops)
        most = min(most, spec.space.max_flops or math.inf)
        task = SurveyLatency(
            space=spec.space,
            image_size=state.dataset.image_size,
            classes=len(state.dataset.classes),
            threads=spec.latency.threads,
            networks=spec.latency.networks,
            int8=int8,
            most_flops=round(most),
            seconds=budget.for_latency_survey,
            architectures=_sample(costs, most, spec.latency.networks),
            assets=state.assets or None,
        )
        supervisor.want(record, task)
        state.timed_for = state.timed_for if record.current else (reach, int8)
    elif record.result:
        is_new, state.predicted_by = state.predicted_by != record.attempts, record.attempts
        for candidate in (each for each in state.candidates if is_new or not each.shipped.float32.latency):
            with suppress(InputError):
                candidate.shipped = costs.best_known(state.architecture(candidate)).shipped
    return record


def _sample(costs: CostModel, most_flops: float, count: int) -> list[Architecture] | None:
    by_flops = {each.flops: each.architecture for each in costs.sample if each.flops <= most_flops}
    ranked = [by_flops[flops] for flops in sorted(by_flops)]
    return [ranked[round(rank)] for rank in np.linspace(0, len(ranked) - 1, min(len(ranked), count))] or None
