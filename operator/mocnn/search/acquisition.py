"""What the results so far say of the front, and of how much an untrained point would add to it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import power_transform, scale

from mocnn.search import pareto
from mocnn.search.space import Array, Point
from mocnn.search.surrogate import Surrogate, expected_improvement

_MAX_TUNED_ON, _MAX_MODELLED = 120, 500
_LEAST_ERROR = 0.003  # a perfect score on a validation split is not infinitely good
_DEVIATION_WEIGHT = 0.6  # of hundreds of proposals, the most uncertain would otherwise always win
_FAILURE_PENALTY = 4  # the fall in the log of the chance of success, past each costly failure
_BUDGETS = np.linspace(0, 1, 101)
_TIME_EXPONENT = 0.5  # not 1, as the budget counts trainings too, and a quick one uses up as much of it
_MIN_TIMED, _LEAST_SECONDS, _RIDGE = 3, 0.01, 0.01


class Acquisition:
    """Rates untried points, by a surrogate fitted to the results. The last of a point's features is its cost."""

    def __init__(
        self,
        results: Mapping[Point, float | None],
        seconds: Mapping[Point, float],
        running: Collection[Point],
        features: Callable[[Sequence[Point]], Array],
        settings: list[float] | None,
        *,
        retune: bool,
    ) -> None:
        self._features = features
        self._log_seconds = _fit_log_seconds(seconds, features)
        scored = dict(sorted((point, accuracy) for point, accuracy in results.items() if accuracy is not None))
        points, errors = list(scored), 1 - np.array(list(scored.values())) + _LEAST_ERROR
        inputs, values = features(points), _normal(-np.log(errors))
        failed = sorted(results.keys() - scored.keys())[:_MAX_TUNED_ON]

        # The work is cubic in the results, so of many, only those nearest the front are modelled.
        behind_front = _best_within(inputs[:, -1], inputs[:, -1], values) - values
        nearest = np.argsort(behind_front, kind="stable")[:_MAX_MODELLED]
        sample = nearest[:: math.ceil(len(nearest) / _MAX_TUNED_ON)]
        self._model = Surrogate(inputs.shape[1], settings)
        self.settings = self._model.tune(inputs[sample], values[sample]) if retune else settings
        self._observe(inputs[nearest], values[nearest], sorted(running), failed)

        # By the model's mean, so that one lucky run doesn't block its neighbours.
        rivals = [*(points[index] for index in nearest), *sorted(running)]
        known = features(rivals)
        costs, means = known[:, -1], self._model.predict(known)[0]
        self.front = [rivals[index] for index in pareto.front(list(zip(-means, costs, strict=True)))]
        self._levels = _best_within(_BUDGETS, costs, means)
        # These turn a gain in log error into one in accuracy.
        self._errors = np.interp(self._levels, np.sort(values), np.sort(errors)[::-1])

        # Failures costlier than any success may well be out of memory, as would all beyond them.
        dearest = inputs[:, -1].max()
        beyond = sorted(cost for cost in features(failed)[:, -1] if cost > dearest) if failed else []
        self._log_chance = partial(np.interp, xp=[dearest, *beyond], fp=-_FAILURE_PENALTY * np.arange(len(beyond) + 1))

    def gains(self, points: Sequence[Point]) -> Array:
        """Each one's expected hypervolume gain, in accuracy against log cost, discounted by its expected time."""
        inputs = self._features(points)
        mean, deviation = self._model.predict(inputs)
        improvement = expected_improvement(mean[:, None], _DEVIATION_WEIGHT * deviation[:, None], self._levels)
        # 1 for each budget that the point fits, and a fraction for the one just below its cost.
        affordable = ((_BUDGETS - inputs[:, -1:].clip(max=1)) / _BUDGETS[1] + 1).clip(0, 1)
        gains: Array = (improvement * affordable) @ self._errors * np.exp(self._log_chance(inputs[:, -1]))
        if self._log_seconds:
            gains /= np.exp(_TIME_EXPONENT * self._log_seconds.predict(inputs))
        return gains

    def _observe(self, inputs: Array, values: Array, running: list[Point], failed: list[Point]) -> None:
        """What is running counts as having scored its mean, so that no slot waits. What failed counts as poor."""
        self._model.observe(inputs, values)
        if running or failed:
            unscored = self._features([*running, *failed])
            mean, deviation = self._model.predict(unscored)
            mean[len(running) :] -= 2 * deviation[len(running) :]
            self._model.observe(np.vstack([inputs, unscored]), np.concatenate([values, mean]))


def _fit_log_seconds(seconds: Mapping[Point, float], features: Callable[[Sequence[Point]], Array]) -> Ridge | None:
    """The features are logarithms too, so this is a power law."""
    if len(seconds) < _MIN_TIMED:
        return None
    points = sorted(seconds)
    return Ridge(_RIDGE).fit(features(points), np.log([max(seconds[point], _LEAST_SECONDS) for point in points]))


def _normal(values: Array) -> Array:
    """Brings them nearer to a standard normal, or a few very poor networks would dwarf the gaps among the rest."""
    if np.ptp(values) < 1e-9:
        return np.zeros_like(values)
    normal: Array = power_transform(scale(values)[:, None])[:, 0]
    return normal


def _best_within(budgets: Array, costs: Array, values: Array) -> Array:
    """Below every cost, the worst value stands in."""
    order = np.argsort(costs, kind="stable")
    records = np.concatenate([[values.min()], np.maximum.accumulate(values[order])])
    return records[np.searchsorted(costs[order], budgets, side="right")]
