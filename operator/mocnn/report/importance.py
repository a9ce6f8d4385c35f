"""Estimates which settings a score depends on, and gives nothing if the fit can't predict scores that it didn't see."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

from mocnn.api.network import Value
from mocnn.search.space import Array

_FEWEST_SCORES = 10
_LEAST_EXPLAINED = 0.3
"""The R² on held-out scores that a fit must reach. Noise seldom does."""
_MAX_SCORES = 2000


class Effect(NamedTuple):
    """The worst and the best of the values that a variable took, and the score between them."""

    worst: Value
    best: Value
    gain: float


class Effects(NamedTuple):
    """What a linear fit says of each variable."""

    by_variable: dict[str, Effect]
    """The largest first."""
    explained: float
    """The cross-validated R²."""


def variable_effects(variables: Mapping[str, Sequence[Value]], scores: Sequence[float]) -> Effects | None:
    columns = {name: _encoded(values) for name, values in variables.items() if _varies(values)}
    if not columns or len(scores) < _FEWEST_SCORES or not _varies(scores):
        return None
    inputs = np.hstack(list(columns.values()))
    folds = KFold(_FEWEST_SCORES, shuffle=True, random_state=0)
    explained = r2_score(scores, cross_val_predict(LinearRegression(), inputs, scores, cv=folds))
    if explained < _LEAST_EXPLAINED:
        return None
    ends = np.cumsum([column.shape[1] for column in columns.values()])
    weights = np.split(LinearRegression().fit(inputs, scores).coef_, ends[:-1])
    effects = {
        name: _effect(variables[name], columns[name] @ each) for name, each in zip(columns, weights, strict=True)
    }
    return Effects(dict(sorted(effects.items(), key=lambda entry: entry[1].gain, reverse=True)), explained)


def importance(settings: dict[str, list[float]], scores: Sequence[float]) -> dict[str, float]:
    """Each setting's share of the variance that a random forest accounts for, which need not be linear."""
    varied = {name: values for name, values in settings.items() if _varies(values)}
    if not varied or len(scores) < _FEWEST_SCORES or not _varies(scores):
        return {}
    step = math.ceil(len(scores) / _MAX_SCORES)
    forest = RandomForestRegressor(n_estimators=64, max_depth=8, oob_score=True, random_state=0)
    forest.fit(np.column_stack(list(varied.values()))[::step], scores[::step])
    if forest.oob_score_ < _LEAST_EXPLAINED:
        return {}
    return dict(zip(varied, forest.feature_importances_.tolist(), strict=True))


def _effect(values: Sequence[Value], contributions: Array) -> Effect:
    worst, best = int(contributions.argmin()), int(contributions.argmax())
    return Effect(values[worst], values[best], float(np.ptp(contributions)))


def _encoded(values: Sequence[Value]) -> Array:
    """Numbers as one column from 0 to 1, and names as one column each."""
    if any(isinstance(value, str) for value in values):
        return np.array([[value == choice for choice in dict.fromkeys(values)] for value in values], dtype=float)
    numbers = np.array(values, dtype=float)[:, None]
    scaled: Array = (numbers - numbers.min()) / np.ptp(numbers)
    return scaled


def _varies(values: Sequence[Value]) -> bool:
    return len(set(values)) > 1
