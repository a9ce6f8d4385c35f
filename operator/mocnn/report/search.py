"""The plots of a search."""

import html
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from mocnn.api.search_status import FrontMember
from mocnn.api.space import Space
from mocnn.documents.cards import ModelCard
from mocnn.documents.latency import LatencyProfile
from mocnn.kinds.search.front import Scored, exact_front, scored
from mocnn.kinds.search.state import SearchState
from mocnn.report.style import BLUE, GREY, ORANGE, Page, bars, figure
from mocnn.search import pareto

Describe = Callable[[Scored], str]

_MAX_CURVES = 200
_MAX_CLASSES = 100
_ACCURACY = {"title": "Validation accuracy", "tickformat": ".1~%"}
_LOG = {"type": "log", "dtick": "D2"}
_COSTS = {
    "flops": _LOG | {"title": "FLOPs per image", "tickformat": "~s"},
    "parameters": _LOG | {"title": "Parameters", "tickformat": "~s"},
    "latency": _LOG | {"title": "Predicted milliseconds per image", "tickformat": "~g"},
}


def page(state: SearchState) -> Page:
    metric = "balanced accuracy" if state.spec.search.metric == "balancedAccuracy" else "accuracy"
    front = exact_front(state)
    return Page("search.html", {"metric": metric, "front": front}, plots_of(state, front))


def plots_of(state: SearchState, front: list[FrontMember]) -> dict[str, go.Figure | None]:
    cards = {choice.request.name: model.result for choice in state.choices if (model := state.model(choice))}
    plots = {f"confusion-{name}": confusion(card) for name, card in cards.items() if card}
    plots |= {"latency": _latency(state.profiling.result)} if state.profiling.result else {}
    if not (everyone := scored(state)) or not state.cost_range:
        return plots
    cost_axis = _COSTS[state.spec.search.cost]
    generations = sorted({entry.candidate.generation for entry in everyone})
    so_far = [[each.objectives for each in everyone if each.candidate.generation <= last] for last in generations]
    volumes = [pareto.hypervolume(points, *state.cost_range) for points in so_far]
    by_id = {entry.candidate.id: entry for entry in everyone}
    describe = partial(_describe, state)
    return plots | {
        "front": _front(everyone, front, by_id, cost_axis, describe),
        "accuracy": _by_generation(everyone, [each.result.accuracy for each in everyone], _ACCURACY),
        "cost": _by_generation(everyone, [each.cost for each in everyone], cost_axis),
        "hypervolume": figure(
            [go.Scatter(x=generations, y=volumes, line_color=BLUE)],
            _generations(generations),
            {"title": "Hypervolume"},
        ),
        "curves": _curves(everyone, [by_id[member.id] for member in front], describe),
        "variables": _variables(everyone, state.spec.space),
    }


def variable_effects(
    points: Sequence[Sequence[int]], accuracies: Sequence[float]
) -> tuple[dict[int, float], float] | None:
    """By a linear fit: each variable's effect from its lowest value tried to its highest, and the fit's R²."""
    values, scores = np.array(points, dtype=float), np.array(accuracies)
    varied = np.flatnonzero(np.ptp(values, axis=0))
    if not len(varied) or len(scores) < len(varied) + 3 or not scores.var():
        return None
    scaled = (values[:, varied] - values[:, varied].mean(axis=0)) / np.ptp(values[:, varied], axis=0)
    effects = np.linalg.lstsq(scaled, scores - scores.mean())[0]
    return dict(zip(varied.tolist(), effects.tolist(), strict=True)), float((scaled @ effects).var() / scores.var())


def confusion(card: ModelCard) -> go.Figure:
    """Of many classes, those with the most mistakes."""
    mistakes: Counter[int] = Counter()
    for truth, answer, images in card.confusion:
        mistakes.update(dict.fromkeys((truth, answer), images * (truth != answer)))
    shown = sorted(sorted(range(len(card.classes)), key=lambda each: -mistakes[each])[:_MAX_CLASSES])
    cells = {(truth, answer): images for truth, answer, images in card.confusion}
    names = [html.escape(card.classes[each], quote=False) for each in shown]  # plotly reads tags in its labels
    heatmap = go.Heatmap(
        z=[[cells.get((truth, answer), 0) for answer in shown] for truth in shown],
        text=[[f"{truth} taken for {answer}" for answer in names] for truth in names],
        hovertemplate="%{text}: %{z}<extra></extra>",
        texttemplate="%{z}" if len(shown) <= 20 else None,
        colorscale="Blues",
        showscale=False,
    )
    ticks = {"tickvals": list(range(len(shown))), "ticktext": names, "showgrid": False, "zeroline": False}
    return figure([heatmap], {"title": "Predicted", **ticks}, {"title": "True", "autorange": "reversed", **ticks})


def _front(
    everyone: list[Scored],
    front: list[FrontMember],
    by_id: dict[str, Scored],
    cost_axis: dict[str, str],
    describe: Describe,
) -> go.Figure:
    def trace(name: str, entries: list[Scored], **style: Any) -> go.Scatter:
        return go.Scatter(
            name=name,
            x=[each.cost for each in entries],
            y=[each.result.accuracy for each in entries],
            customdata=[each.candidate.id for each in entries],
            text=[describe(each) for each in entries],
            hovertemplate="%{text}<extra></extra>",
            **{"mode": "markers"} | style,
        )

    members = [by_id[member.id] for member in front]
    shortlist = [by_id[member.id] for member in front if member.shortlisted]
    traces = [
        trace("Candidates", everyone, marker={"color": GREY, "size": 7}),
        trace("Front", members, mode="lines+markers", line={"color": BLUE, "shape": "hv"}, marker_size=8),
        trace(
            "Epsilon shortlist",
            shortlist,
            marker={"color": ORANGE, "size": 15, "symbol": "circle-open", "line_width": 2},
        ),
    ]
    return figure(traces, cost_axis, _ACCURACY, showlegend=True, legend={"x": 1, "y": 0.03, "xanchor": "right"})


def _by_generation(everyone: list[Scored], values: Sequence[float], axis: dict[str, Any]) -> go.Figure:
    generations = np.array([each.candidate.generation for each in everyone])
    steps = np.unique(generations).tolist()
    medians = [np.median(np.array(values)[generations == step]) for step in steps]
    traces = [
        go.Scatter(x=generations.tolist(), y=values, mode="markers", marker_color=GREY, hoverinfo="skip"),
        go.Scatter(x=steps, y=medians, name="median", line_color=BLUE),
    ]
    return figure(traces, _generations(steps), axis)


def _curves(everyone: list[Scored], front: list[Scored], describe: Describe) -> go.Figure:
    def curve(entry: Scored, **style: Any) -> go.Scatter:
        return go.Scatter(y=entry.result.accuracies, x0=1, mode="lines", **style)

    colours = sample_colorscale("Viridis", np.linspace(0, 0.85, len(front)).tolist())
    sample = everyone[:: -(-len(everyone) // _MAX_CURVES)]
    traces = [curve(each, line={"color": GREY, "width": 0.5}, hoverinfo="skip") for each in sample] + [
        curve(each, line_color=colour, hovertemplate=f"{describe(each)}<br>epoch %{{x}}: %{{y:.2%}}<extra></extra>")
        for each, colour in zip(front, colours, strict=True)
    ]
    return figure(traces, {"title": "Epoch"}, _ACCURACY)


def _variables(everyone: list[Scored], space: Space) -> go.Figure | None:
    fit = variable_effects([each.candidate.point for each in everyone], [each.result.accuracy for each in everyone])
    if not fit:
        return None
    effects, explained = fit
    names = [html.escape(name) for name in space.choices]
    points = {names[index]: 100 * effect for index, effect in effects.items()}
    return bars(points, {"title": f"Points of validation accuracy (the fit's R² is {explained:.2f})"})


def _latency(profile: LatencyProfile) -> go.Figure:
    measured, predicted = zip(*((each.milliseconds, each.predicted) for each in profile.timed), strict=True)
    ends = [min(measured), max(measured)]
    traces = [
        go.Scatter(x=ends, y=ends, mode="lines", line_color=GREY, hoverinfo="skip"),
        go.Scatter(x=measured, y=predicted, mode="markers", marker_color=BLUE, name=""),
    ]
    return figure(traces, _LOG | {"title": "Measured, ms"}, _LOG | {"title": "Predicted, ms"})


def _describe(state: SearchState, entry: Scored) -> str:
    candidate, result, _ = entry
    return (
        f"{candidate.id}<br>{html.escape(str(state.architecture(candidate)))}<br>"
        f"{entry}, {result.parameters:,} parameters<br>validation {result.accuracy:.2%}"
    )


def _generations(steps: list[int]) -> dict[str, Any]:
    return {"title": "Generation", "dtick": max(1, steps[-1] // 8)}
