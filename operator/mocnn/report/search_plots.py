"""The plots of a search."""

import math
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import make_colorscale, sample_colorscale

from mocnn.api.search_status import FrontMember
from mocnn.documents.latency import LatencySurvey
from mocnn.kinds.search.front import Scored, scored
from mocnn.kinds.search.state import SearchState
from mocnn.report.importance import Effects
from mocnn.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    SCALE,
    Axis,
    as_text,
    bars,
    cost_axis,
    count_axis,
    figure,
    percent_axis,
)

_MAX_CURVES = 200
_COSTS = {
    "flops": ("FLOPs per image", "~s", "%{x:.3~s} FLOPs"),
    "parameters": ("Parameters", "~s", "%{x:,} parameters"),
    "latency": ("Predicted milliseconds per image", "~g", "%{x:.3~g} ms"),
}
"""Each cost's title, the format of its ticks, and how a tooltip gives it."""
_SHAPE = "<br>%{hovertext}"
"""The page's script takes this out of the tooltips on a small screen."""


class SearchPlots:
    """Draws a search that has at least one result."""

    def __init__(
        self, state: SearchState, metric: str, front: list[FrontMember], model_names: dict[str, list[str]]
    ) -> None:
        self._state, self._metric = state, metric
        self._everyone = scored(state)
        by_id = {each.candidate.id: each for each in self._everyone}
        self._front = [by_id[member.id] for member in front]
        self._shortlist = [by_id[member.id] for member in front if member.shortlisted]
        self._models = {", ".join(names): by_id[each] for each, names in model_names.items() if each in by_id}
        self._generations: dict[int, list[Scored]] = defaultdict(list)
        for each in sorted(self._everyone, key=lambda each: each.candidate.generation):
            self._generations[each.candidate.generation].append(each)

        title, tickformat, self._cost_text = _COSTS[state.spec.search.cost]
        self._cost_axis = cost_axis(title, [each.cost for each in self._everyone], tickformat)
        self._accuracy_axis = percent_axis(f"Validation {metric}")
        self._generation_axis = count_axis("Generation", max(self._generations))

    def all(self) -> dict[str, go.Figure]:
        return {
            "front": self._front_plot(),
            "accuracy": self._by_generation(lambda each: each.result.accuracy, self._accuracy_axis),
            "cost": self._by_generation(lambda each: each.cost, self._cost_axis),
            "curves": self._curves(),
        }

    def _front_plot(self) -> go.Figure:
        ring = {"symbol": "circle-open", "line_width": 2}
        traces = [
            self._points("Candidates", self._everyone, marker={"color": GREY, "size": 7}),
            self._points(
                "Front", self._front, mode="lines+markers", line={"color": BLUE, "shape": "hv"}, marker_size=8
            ),
            self._points("Shortlist", self._shortlist, marker=ring | {"color": ORANGE, "size": 16}),
            self._points("Models", list(self._models.values()), marker={"color": GREEN, "symbol": "star", "size": 14}),
            # The page's script moves this one to the candidates that the reader chooses.
            go.Scatter(
                name="Chosen",
                mode="markers",
                marker=ring | {"color": INK, "size": 26},
                hoverinfo="skip",
                showlegend=False,
            ),
        ]
        labels = [self._label(names, entry) for names, entry in self._models.items()]
        return figure(traces, self._cost_axis, self._accuracy_axis, annotations=labels)

    def _points(self, name: str, entries: list[Scored], mode: str = "markers", **style: Any) -> go.Scatter:
        return go.Scatter(
            name=name,
            mode=mode,
            x=[each.cost for each in entries],
            y=[each.result.accuracy for each in entries],
            customdata=[each.candidate.id for each in entries],
            hovertext=[self._shape(each) for each in entries],
            hovertemplate=f"%{{customdata}}{_SHAPE}<br>%{{y:.2%}} at {self._cost_text}<extra></extra>",
            **style,
        )

    def _label(self, names: str, entry: Scored) -> dict[str, Any]:
        return {
            "text": as_text(names, 24),
            "x": math.log10(entry.cost) if self._cost_axis.get("type") == "log" else entry.cost,
            "y": entry.result.accuracy,
            "showarrow": False,
            "xanchor": "right",  # nothing lies above and to the left of a front
            "yanchor": "bottom",
            "yshift": 6,
            "font": {"color": GREEN, "weight": "bold"},
        }

    def _by_generation(self, value: Callable[[Scored], float], axis: Axis) -> go.Figure:
        generations = [each.candidate.generation for each in self._everyone]
        values = [value(each) for each in self._everyone]
        medians = [median(map(value, members)) for members in self._generations.values()]
        traces = [
            go.Scatter(name="Candidates", x=generations, y=values, mode="markers", marker_color=GREY, hoverinfo="skip"),
            go.Scatter(name="Median", x=list(self._generations), y=medians, line_color=BLUE),
        ]
        return figure(traces, self._generation_axis, axis)

    def _curves(self) -> go.Figure:
        def curve(entry: Scored, **style: Any) -> go.Scatter:
            # A training may have validated only its last epoch.
            accuracies, epochs = entry.result.accuracies, len(entry.result.losses)
            mode = "lines" if len(accuracies) > 1 else "markers"
            return go.Scatter(y=accuracies, x0=epochs - len(accuracies) + 1, mode=mode, **style)

        sample = self._everyone[:: math.ceil(len(self._everyone) / _MAX_CURVES)]
        faint = {"name": "Candidates", "legendgroup": "all", "line": {"color": GREY, "width": 0.7}, "hoverinfo": "skip"}
        traces = [curve(each, showlegend=each is sample[0], **faint) for each in sample]
        colours = sample_colorscale(make_colorscale(SCALE), np.linspace(0, 1, len(self._front)).tolist())
        ends = {self._front[0].candidate.id: "Cheapest", self._front[-1].candidate.id: "Most accurate"}
        traces += [
            curve(
                each,
                name=ends.get(each.candidate.id),
                showlegend=each.candidate.id in ends,
                line_color=colour,
                hovertext=self._shape(each),
                hovertemplate=f"{each.candidate.id}{_SHAPE}<br>%{{y:.2%}} after epoch %{{x}}<extra></extra>",
            )
            for each, colour in zip(self._front, colours, strict=True)
        ]
        longest = max(len(each.result.losses) for each in self._everyone)
        return figure(traces, count_axis("Epoch", longest), self._accuracy_axis)

    def _shape(self, entry: Scored) -> str:
        return as_text(self._state.architecture(entry.candidate))


def hypervolume_plot(volumes: list[float]) -> go.Figure:
    trace = go.Scatter(name="The front so far", x0=1, y=volumes, mode="lines+markers", line_color=BLUE, marker_size=4)
    return figure([trace], count_axis("Networks trained", len(volumes)), percent_axis("Front's score (hypervolume)"))


def effects_plot(effects: Effects) -> go.Figure:
    gains = {f"{name}: {effect.best}": 100 * effect.gain for name, effect in effects.by_variable.items()}
    return bars(gains, {"title": "Points gained"})


def latency_plot(survey: LatencySurvey) -> go.Figure:
    measured, predicted = [each.milliseconds for each in survey.timed], [each.predicted for each in survey.timed]
    ends = [min(measured), max(measured)]
    traces = [
        go.Scatter(name="An exact prediction", x=ends, y=ends, mode="lines", line_color=GREY, hoverinfo="skip"),
        go.Scatter(name="Timed networks", x=measured, y=predicted, mode="markers", marker_color=BLUE),
    ]
    return figure(traces, cost_axis("Measured, ms", ends, "~g"), cost_axis("Predicted, ms", ends, "~g"))
