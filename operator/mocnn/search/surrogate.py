"""A Gaussian process over points in the unit cube, whose last feature is cost."""

import warnings
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import ThreadpoolController

from mocnn.search.space import Array

_MAX_EVALUATIONS = 25
_ENDLESS_LENGTH_SCALE = 1e5  # which makes a kernel ignore a feature

# These matrices are small, and more threads would only take cores from the trainers.
_one_thread: ContextDecorator = ThreadpoolController().wrap(limits=1)


class Surrogate:
    """The sum of a trend along cost, a part that depends on every feature, and noise."""

    def __init__(self, features: int, settings: list[float] | None = None) -> None:
        trend = ConstantKernel(1.0) * Matern([_ENDLESS_LENGTH_SCALE] * (features - 1) + [0.5], "fixed", nu=2.5)
        detail = ConstantKernel(1.0) * Matern([2 * np.sqrt(features)] * features, (0.05, 100), nu=2.5)
        self._kernel = trend + detail + WhiteKernel(0.01, (1e-6, 10))
        self._prior_mean: Array = self._kernel.theta
        self._prior_deviation = np.array([1.5, 1.5, *[0.75] * features, 2.0])
        if settings:
            self._kernel.theta = np.array(settings)

    @_one_thread
    def tune(self, features: Array, values: Array) -> list[float]:
        """Fit the kernel's settings. A prior on each keeps a few results from ruling a variable out."""

        def maximise_posterior(
            negative_log_likelihood: Callable[..., Any], start: Array, bounds: Array
        ) -> tuple[Array, float]:
            def objective(theta: Array) -> tuple[float, Array]:
                loss, gradient = negative_log_likelihood(theta)
                z = (theta - self._prior_mean) / self._prior_deviation
                return loss + (z**2).sum() / 2, gradient + z / self._prior_deviation

            found = minimize(objective, start, jac=True, bounds=bounds, options={"maxfun": _MAX_EVALUATIONS})
            return found.x, found.fun

        with warnings.catch_warnings(action="ignore"):  # that a setting is at its bound
            fitted = GaussianProcessRegressor(self._kernel, optimizer=maximise_posterior).fit(features, values)
        self._kernel = fitted.kernel_
        return list(self._kernel.theta.tolist())

    @_one_thread
    def observe(self, features: Array, values: Array) -> None:
        signal, noise = self._kernel.k1, self._kernel.k2.noise_level
        self._process = GaussianProcessRegressor(signal, alpha=noise, optimizer=None).fit(features, values)

    @_one_thread
    def predict(self, features: Array) -> tuple[Array, Array]:
        """The mean and deviation of the value itself, without the noise of one training."""
        with warnings.catch_warnings(action="ignore"):  # that rounding took a variance below 0
            mean, deviation = self._process.predict(features, return_std=True)
        return mean, np.maximum(deviation, 1e-9)


def expected_improvement(mean: Array, deviation: Array, level: Array) -> Array:
    """The mean of max(0, value - level), for a normal value."""
    z = (mean - level) / deviation
    improvement: Array = deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    return improvement
