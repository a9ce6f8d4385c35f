"""Gathers what the report of a search shows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from mocnn.api.network import Architecture
from mocnn.api.search import SearchSpec
from mocnn.documents.cards import metric_name
from mocnn.documents.dataset import baseline_name
from mocnn.families.base import FAMILIES
from mocnn.kinds.search.front import exact_front, scored
from mocnn.kinds.search.state import SearchState
from mocnn.report.confusion import confusion_of
from mocnn.report.convergence import convergence_of
from mocnn.report.entry import entry_for, present_models
from mocnn.report.importance import Effects, variable_effects
from mocnn.report.page import Page
from mocnn.report.search_plots import SearchPlots, effects_plot, hypervolume_plot, latency_plot


class Activity(NamedTuple):
    """A task that is under way."""

    title: str
    architecture: Architecture | None
    running_since: datetime | None
    """None while it waits to start."""


def page(state: SearchState) -> Page:
    metric = metric_name(state.metric)
    front, model_names = exact_front(state), _model_names(state)
    results = [candidate for candidate in state.candidates if candidate.result]
    convergence, effects = convergence_of(state), _effects(state)
    plots = SearchPlots(state, metric, front, model_names).all() if results else {}
    if results:
        plots["hypervolume"] = hypervolume_plot(convergence.volumes)
    if effects:
        plots["variables"] = effects_plot(effects)
    if state.latency_survey.result:
        plots["latency"] = latency_plot(state.latency_survey.result)
    values = {
        "metric": metric,
        "baseline": baseline_name(state.metric).lower(),
        "front": front,
        "model_names": model_names,
        "convergence": convergence,
        "effects": effects,
        "glossary": FAMILIES[state.spec.space.family].glossary,
        "activities": list(_activities(state)),
        "confusion_of": confusion_of,
        "entries": {candidate.id: entry_for(state.spec, candidate.id) for candidate in results},
        "present_models": present_models(state.spec),
        "most_models": SearchSpec.model_fields["models"].metadata[0].max_length,
    }
    return Page("search.html", values, plots)


def _effects(state: SearchState) -> Effects | None:
    everyone = scored(state)
    variables = {
        name: [values[each.candidate.point[axis]] for each in everyone]
        for axis, (name, values) in enumerate(state.spec.space.choices.items())
    }
    return variable_effects(variables, [each.result.accuracy for each in everyone])


def _model_names(state: SearchState) -> dict[str, list[str]]:
    """The entries of spec.models that came to each candidate, by its id."""
    names = defaultdict(list)
    for choice in state.choices:
        if choice.architecture:
            names[choice.architecture.id].append(choice.request.name)
    return dict(names)


def _activities(state: SearchState) -> Iterator[Activity]:
    candidates = {candidate.id: candidate for candidate in state.candidates}
    choices = {choice.model: choice for choice in state.choices}
    choices |= {each.id: choice for choice in state.choices if (each := state.open_training(choice.architecture))}
    for record in state.records():
        if not record.current:
            continue
        since = record.current.running_since
        if candidate := candidates.get(record.id):
            yield Activity(f"Candidate {record.id}", state.architecture(candidate), since)
        elif choice := choices.get(record.id):
            yield Activity(f"Model {choice.request.name}", choice.architecture, since)
        else:
            yield Activity(f"Task {record.id}", None, since)
