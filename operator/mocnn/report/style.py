"""The look that all plots share."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

Axis = dict[str, Any]

PALETTE = {
    "paper": ("#ffffff", "#14181f"),
    "wash": ("#f2f5f9", "#1e242e"),
    "line": ("#e3e7ec", "#2f3744"),
    "grey": ("#8b94a1", "#6c7787"),
    "quiet": ("#566170", "#a3adbb"),
    "ink": ("#1c2430", "#e6eaf0"),
    "blue": ("#1f62c4", "#7db1ff"),
    "orange": ("#e8730c", "#f59440"),
    "green": ("#0b7a53", "#4fcf9c"),
    "chosen": ("#e2edfc", "#1d3050"),
    "warning": ("#fff4e5", "#382812"),
    "right": ("#6ea4f0", "#2a62b5"),
    "wrong": ("#f08c32", "#a34d05"),
}
"""Each colour of the page, in the light theme and in the dark. Plots take the light one, and the page swaps it."""
PAPER, LINE, GREY, INK, BLUE, ORANGE, GREEN = (
    PALETTE[name][0] for name in ("paper", "line", "grey", "ink", "blue", "orange", "green")
)
SERIES = (
    *("#3b82f6", "#d9660b", "#169c5f", "#e0475b", "#9a6be8", "#0e97ad"),
    *("#a8850a", "#d650ac", "#7a8594", "#6f9618", "#b0724f", "#6c7ae0"),
)
SCALE = ["#9a6be8", "#0e97ad", "#6f9618"]
"""These two stand out from the paper of both themes."""

_LAYOUT = {
    "template": {"layout": {"xaxis": {"automargin": True}, "yaxis": {"automargin": True}}},
    "font": {"family": "system-ui, sans-serif", "color": INK},
    "paper_bgcolor": PAPER,
    "plot_bgcolor": PAPER,
    "hoverlabel": {"bgcolor": PAPER, "bordercolor": GREY, "font": {"color": INK}, "align": "left"},
    "margin": {"l": 10, "r": 16, "t": 10, "b": 10},
    "hovermode": "closest",
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
}
_AXIS = {"gridcolor": LINE, "zerolinecolor": GREY, "title_standoff": 10, "title_font_size": 13}
_LABEL_WIDTH = 24


def figure(traces: list[Any], x: Axis, y: Axis, **layout: Any) -> go.Figure:
    plot = go.Figure(traces, {"xaxis": x, "yaxis": y} | _LAYOUT | layout)
    return plot.update_layout(xaxis=_AXIS, yaxis=_AXIS)


def as_text(words: object, width: int = 40) -> str:
    """Wrapped and escaped, because plotly reads tags in its labels."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(str(words), width))


def percent_axis(title: str) -> Axis:
    return {"title": title, "tickformat": ".2~%", "autorangeoptions": {"clipmin": -0.02, "clipmax": 1.02}}


def cost_axis(title: str, costs: Sequence[float], tickformat: str = "~s") -> Axis:
    """Logarithmic, unless the costs lie too close together for that to have ticks."""
    axis, ratio = {"title": title, "tickformat": tickformat}, max(costs) / min(costs)
    if ratio == 1:
        return axis | {"range": [0, 2 * max(costs)]}
    if ratio < 10:
        return axis
    at_1_2_and_5, at_powers_of_ten = "D2", 1
    return axis | {"type": "log", "dtick": at_1_2_and_5 if ratio < 300 else at_powers_of_ten}


def count_axis(title: str, last: int) -> Axis:
    """With ticks at whole numbers only."""
    return {"title": title, "zeroline": False} | ({"dtick": 1} if last <= 8 else {})


def bars(values: dict[str, float], axis: Axis) -> go.Figure:
    """The twelve longest, with the longest on top."""
    names = sorted(values, key=lambda name: abs(values[name]))[-12:]
    labels = [as_text(name, _LABEL_WIDTH) for name in names]
    trace = go.Bar(x=[values[name] for name in names], y=labels, orientation="h", marker_color=BLUE)
    return figure([trace], axis, {"type": "category", "dtick": 1, "ticksuffix": " "}, showlegend=False)
