"""Gathers what the report of a federation shows, and draws its plots."""

from collections.abc import Callable

import plotly.graph_objects as go

from mocnn.documents.exchange import Round, SiteRound
from mocnn.kinds.federation.state import FederationState
from mocnn.report.importance import importance
from mocnn.report.page import Page
from mocnn.report.style import BLUE, INK, SCALE, SERIES, Axis, bars, count_axis, figure, percent_axis

_MAX_LEGEND = len(SERIES)
"""With more sites, a legend would crowd out its plot. Hovering still names them."""


def page(state: FederationState) -> Page:
    metric = "Dice" if state.network and state.network.segments else "accuracy"
    return Page("federation.html", {"metric": metric}, _plots(state, metric) if state.history.rounds else {})


def _plots(state: FederationState, metric: str) -> dict[str, go.Figure]:
    rounds, sites = state.history.rounds, state.spec.site_names
    numbers, settings = [each.number for each in rounds], _hyperparameters(rounds, sites)
    round_axis = count_axis("Round", numbers[-1])

    def by_site(
        value: Callable[[SiteRound], float | None], axis: Axis, overall: list[float] | None = None
    ) -> go.Figure:
        traces = [
            go.Scatter(
                x=numbers,
                y=[value(each.sites.get(name, SiteRound())) for each in rounds],
                name=name,
                showlegend=len(sites) <= _MAX_LEGEND,
                mode="lines+markers",
                marker_size=3,
                line={"width": 1, "color": SERIES[index % len(SERIES)]},
            )
            for index, name in enumerate(sites)
        ]
        if overall:
            traces.append(go.Scatter(x=numbers, y=overall, name="all", mode="lines", line_color=INK))
        return figure(traces, round_axis, axis)

    def course(name: str) -> go.Figure:
        trace = go.Scatter(x=numbers, y=settings[name], line_color=BLUE)
        return figure([trace], round_axis, _from_zero(name.capitalize()), showlegend=False)

    plots = {
        "metric": by_site(
            lambda part: part.score.metric if part.score else None,
            percent_axis(f"Validation {metric}"),
            overall=[each.score.metric for each in rounds],
        ),
        "loss": by_site(
            lambda part: part.score.loss if part.score else None,
            _from_zero("Validation loss"),
            overall=[each.score.loss for each in rounds],
        ),
        "weights": by_site(lambda part: part.weight, _from_zero("Aggregation weight")),
        "rate": course("site learning rate"),
        "epochs": course("local epochs"),
        "server-rate": course("server learning rate"),
    }
    if state.spec.tuning.agent != "none":
        plots["parallel"] = _parallel(settings, rounds)
        if shares := importance(settings, [each.reward for each in rounds]):
            plots["importance"] = bars(shares, {"title": "Share of what is explained", "tickformat": ".0%"})
    return plots


def _hyperparameters(rounds: list[Round], sites: list[str]) -> dict[str, list[float]]:
    return {
        "site learning rate": [each.learning_rate for each in rounds],
        "local epochs": [each.local_epochs for each in rounds],
        "server learning rate": [each.server_learning_rate for each in rounds],
    } | {f"weight of {name}": [each.sites.get(name, SiteRound()).weight or 0 for each in rounds] for name in sites}


def _parallel(settings: dict[str, list[float]], rounds: list[Round]) -> go.Figure:
    numbers = [each.number for each in rounds]
    axes = {"round": numbers, **settings, "validation loss": [each.score.loss for each in rounds]}
    lines = go.Parcoords(
        dimensions=[{"label": name, "values": values} for name, values in axes.items()],
        line={"color": numbers, "colorscale": SCALE},
        labelangle=-25,
    )
    return figure([lines], {}, {}, margin={"l": 50, "r": 90, "t": 90, "b": 20}, showlegend=False)


def _from_zero(title: str) -> Axis:
    return {"title": title, "rangemode": "tozero"}
