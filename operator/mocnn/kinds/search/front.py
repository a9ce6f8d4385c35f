"""The front of a search's results, and choosing from it."""

import math
from typing import NamedTuple, Self

from mocnn.api.errors import InputError
from mocnn.api.flops import format_flops
from mocnn.api.network import Architecture
from mocnn.api.search import Selection
from mocnn.api.search_status import FrontMember
from mocnn.documents.results import TrainedNetwork
from mocnn.kinds.search.costs import CostModel, Costs
from mocnn.kinds.search.records import Candidate
from mocnn.kinds.search.state import SearchState
from mocnn.search import pareto

_MOST_MISSES = 3
_WORTH_OF_SURENESS = 0.03
"""A pick gives up this much accuracy for a network that is safely within its latency, or can compute in int8."""


class Scored(NamedTuple):
    """A candidate with a result, and its cost in the search's unit."""

    candidate: Candidate
    result: TrainedNetwork
    costs: Costs
    cost: float

    @classmethod
    def of(cls, state: SearchState, candidate: Candidate, result: TrainedNetwork) -> Self:
        costs = Costs(result.flops, result.parameters, lambda: candidate.shipped)
        return cls(candidate, result, costs, costs.of(state.spec.search.cost))

    @property
    def objectives(self) -> pareto.Objectives:
        return -self.result.accuracy, self.cost


def scored(state: SearchState) -> list[Scored]:
    return [Scored.of(state, each, each.result) for each in state.candidates if each.result]


def undominated(everyone: list[Scored]) -> list[Scored]:
    """The cheapest comes first."""
    return [everyone[index] for index in pareto.front([entry.objectives for entry in everyone])]


def exact_front(state: SearchState) -> list[FrontMember]:
    members, settings = undominated(scored(state)), state.spec.search
    unit = 1e9 if settings.cost == "flops" else 1  # distances within a box are in the units that epsilon is given in
    shortlist = pareto.epsilon_front(
        [(-each.result.accuracy, each.cost / unit) for each in members],
        (settings.epsilon.accuracy, settings.epsilon.width(settings.cost) / unit),
    )
    mixed = len({candidate.image for candidate in state.candidates if candidate.result}) > 1
    timed = state.latency_survey.result.timed if state.latency_survey.result else []
    # Far past the networks that were timed, a prediction may be ten times off.
    reach = math.inf if settings.cost == "latency" else 2 * max((each.flops for each in timed), default=0)
    return [
        FrontMember(
            id=candidate.id,
            architecture=state.architecture(candidate),
            accuracy=result.accuracy,
            flops=result.flops,
            parameters=result.parameters,
            latency_ms=(result.flops <= reach and candidate.shipped.float32.latency) or None,
            megabytes=round(candidate.shipped.float32.size / 1e6, 3) or None,
            int8_latency_ms=(result.flops <= reach and candidate.shipped.int8.latency) or None,
            epochs=result.epochs,
            train_seconds=result.train_seconds,
            image=(candidate.image or "default") if mixed else None,
            shortlisted=index in shortlist,
        )
        for index, (candidate, result, *_) in enumerate(members)
    ]


def select(state: SearchState, selection: Selection) -> Architecture:
    """Returns the network that a search which has ended has for the selection. Raises InputError if it has none."""
    if selection.candidate:
        if found := next((each for each in state.candidates if each.id == selection.candidate), None):
            return state.architecture(found)
        raise InputError("NoSuchNetwork", f"The search has no candidate {selection.candidate}. See `mocnn front`.")

    if not (everyone := scored(state)):
        raise InputError("NoSuchNetwork", "The search trained no candidate to pick from.")
    known = zip(*(each.candidate.shipped.file_for(selection).figures for each in everyone), strict=True)
    if any(cap and not any(figures) for cap, figures in zip(selection.device_caps, known, strict=False)):
        raise InputError("NoSuchNetwork", "The search has no figures for that cap. Give it to one of its models first.")
    # Limits come first: the best within one on FLOPs need not be on the front of another cost.
    affordable = undominated(_suitable(state, selection, everyone))
    eligible = [each for each in affordable if each.result.accuracy >= (selection.min_accuracy or 0)]
    if not eligible:
        nearest = affordable[-1] if affordable else undominated(everyone)[0]
        words = [f"{format_flops(nearest.result.flops)} FLOPs", f"{nearest.result.parameters:,} parameters"]
        words += nearest.costs.shipped.file_for(selection).described(selection)
        raise InputError(
            "NoSuchNetwork",
            f"No network is within the pick's limits. The nearest is {nearest.candidate.id}, with {', '.join(words)} "
            f"and validation accuracy {nearest.result.accuracy:.4f}.",
        )
    if selection.pick == "cheapest":
        return state.architecture(eligible[0].candidate)
    if selection.pick == "knee":
        return state.architecture(eligible[pareto.knee([each.objectives for each in eligible])].candidate)
    return state.architecture(eligible[-1].candidate)


def _suitable(state: SearchState, selection: Selection, everyone: list[Scored]) -> list[Scored]:
    """A network whose model was measured over a cap gives way to another. After a few, the smallest stands."""
    measured = ((model.architecture.id, model.measured(selection)) for model in state.models.values())
    over = {name for name, footprint in measured if footprint and not footprint.within(selection)}
    within = [each for each in everyone if each.costs.within(selection)]
    missed = [each for each in within if each.candidate.id in over]
    if len(missed) >= min(len(within), _MOST_MISSES):
        return sorted(missed, key=lambda each: each.result.flops)[:1]
    within = [each for each in within if each.candidate.id not in over]
    least = max(selection.min_accuracy or 0, max(each.result.accuracy for each in within) - _WORTH_OF_SURENESS)
    aim = CostModel(state).aim(selection)
    sure = [each for each in within if aim(each.costs)]
    return sure if any(each.result.accuracy >= least for each in sure) else within
