"""The plots of a federation."""

import warnings
from collections.abc import Callable
from typing import Any

import optuna
import plotly.graph_objects as go
from optuna.distributions import BaseDistribution, FloatDistribution
from plotly.colors import qualitative

from mocnn.documents.exchange import Round, SiteRound
from mocnn.kinds.federation.state import FederationState
from mocnn.report.style import BLUE, Page, bars, figure

_ROUND = {"title": "Round"}
_FEWEST_ROUNDS = 5
_MAX_ROUNDS = 300  # for fANOVA, whose time grows faster than their number


def page(state: FederationState) -> Page:
    metric = "Dice" if state.network and state.network.segments else "accuracy"
    return Page("federation.html", {"metric": metric, "front": []}, plots_of(state, metric))


def plots_of(state: FederationState, metric: str) -> dict[str, go.Figure | None]:
    rounds, sites = state.history.rounds, state.spec.site_names
    if not rounds:
        return {}
    numbers, settings = [each.number for each in rounds], hyperparameters(rounds, sites)

    def by_site(value: Callable[[SiteRound], float | None], overall: list[float], axis: dict[str, Any]) -> go.Figure:
        traces = [
            go.Scatter(
                x=numbers,
                y=[value(each.sites.get(name, SiteRound())) for each in rounds],
                name=name,
                mode="lines+markers",
                marker_size=3,
                line={"width": 1, "color": qualitative.Dark24[index % 24]},
            )
            for index, name in enumerate(sites)
        ]
        traces += [go.Scatter(x=numbers, y=overall, name="all", mode="lines", line_color="black")] * bool(overall)
        return figure(traces, _ROUND, axis, showlegend=True)

    def course(name: str) -> go.Figure:
        axis = {"title": name.capitalize(), "rangemode": "tozero"}
        return figure([go.Scatter(x=numbers, y=settings[name], line_color=BLUE)], _ROUND, axis)

    plots = {
        "metric": by_site(
            lambda part: part.score.metric if part.score else None,
            [each.score.metric for each in rounds],
            {"title": f"Validation {metric}", "tickformat": ".1~%"},
        ),
        "loss": by_site(
            lambda part: part.score.loss if part.score else None,
            [each.score.loss for each in rounds],
            {"title": "Validation loss", "rangemode": "tozero"},
        ),
        "weights": by_site(lambda part: part.weight, [], {"title": "Aggregation weight", "rangemode": "tozero"}),
        "rate": course("site learning rate"),
        "epochs": course("local epochs"),
        "server-rate": course("server learning rate"),
    }
    if state.spec.tuning.agent == "none":
        return plots
    shares = importance(settings, [each.reward for each in rounds])
    return plots | {
        "parallel": _parallel(settings, rounds),
        "importance": bars(shares, {"title": "Share of the reward's variance", "tickformat": ".0%"})
        if shares
        else None,
    }


def hyperparameters(rounds: list[Round], sites: list[str]) -> dict[str, list[float]]:
    return {
        "site learning rate": [each.learning_rate for each in rounds],
        "local epochs": [each.local_epochs for each in rounds],
        "server learning rate": [each.server_learning_rate for each in rounds],
    } | {f"weight of {name}": [each.sites.get(name, SiteRound()).weight or 0 for each in rounds] for name in sites}


def importance(settings: dict[str, list[float]], rewards: list[float]) -> dict[str, float]:
    """By fANOVA (Hutter et al., 2014). Empty if there is too little to go by."""
    varied: dict[str, BaseDistribution] = {
        name: FloatDistribution(min(values), max(values)) for name, values in settings.items() if len(set(values)) > 1
    }
    if len(rewards) < _FEWEST_ROUNDS or not varied or len(set(rewards)) == 1:
        return {}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study()
    for index in range(0, len(rewards), -(-len(rewards) // _MAX_ROUNDS)):
        values = {name: settings[name][index] for name in varied}
        study.add_trial(optuna.trial.create_trial(params=values, distributions=varied, value=rewards[index]))
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.FanovaImportanceEvaluator(max_depth=8, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _parallel(settings: dict[str, list[float]], rounds: list[Round]) -> go.Figure:
    numbers = [each.number for each in rounds]
    axes = {"round": numbers, **settings, "validation loss": [each.score.loss for each in rounds]}
    lines = go.Parcoords(
        dimensions=[{"label": name, "values": values} for name, values in axes.items()],
        line={"color": numbers, "colorscale": "Viridis", "reversescale": True},
        labelangle=-25,
    )
    return figure([lines], {}, {}, margin={"l": 50, "r": 70, "t": 90, "b": 20})
