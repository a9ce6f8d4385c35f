"""The look that all plots share."""

from typing import Any, NamedTuple

import plotly.graph_objects as go

GREY, BLUE, ORANGE = "#aab2bd", "#1f62c4", "#e8730c"


def figure(traces: list[Any], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> go.Figure:
    margin = {"l": 10, "r": 10, "t": 10, "b": 10}
    defaults = {"template": "plotly_white", "showlegend": False, "margin": margin, "hovermode": "closest"}
    return go.Figure(traces, {"xaxis": x, "yaxis": y} | defaults | layout)


def bars(values: dict[str, float], axis: dict[str, Any]) -> go.Figure:
    """The longest on top."""
    names = sorted(values, key=lambda name: abs(values[name]))
    trace = go.Bar(x=[values[name] for name in names], y=names, orientation="h", marker_color=BLUE)
    return figure([trace], axis, {"type": "category"})


class Page(NamedTuple):
    """What one kind puts in its report."""

    template: str
    values: dict[str, Any]
    plots: dict[str, go.Figure | None]
