"""Linear classifiers on frozen features."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

import torch
from torch import Tensor

from mocnn.api.training import Metric
from mocnn.problems import Outputs
from mocnn_trainer.families.pretrained import Head
from mocnn_trainer.losses import criterion_for

# Each penalty is multiplied by the number of features, so that it suits narrow and wide stages alike.
_RIDGE_PENALTY = 0.5
_LOGISTIC_PENALTY = 0.1
_LOGISTIC_ITERATIONS, _HISTORY = 60, 10
CHUNK, _FITTED_AT_ONCE = 8192, 1024
_VARIANCE_FLOOR = 1e-3
"""As a share of the median variance. It keeps a nearly dead channel's rounding noise from being magnified."""


def standardise(features: Tensor) -> Tensor:
    return (features - features.mean(dim=0)) / _floored(features.var(dim=0, correction=0)).sqrt()


class RidgeProbe:
    """It is a ridge regression that scores each image from those of all other scenes.

    One solve gives every such fit.
    """

    def __init__(self, features: Tensor, labels: Tensor, scenes: Tensor, classes: int, metric: Metric) -> None:
        self._mean, self._deviation = features.mean(dim=0), _floored(features.var(dim=0, correction=0)).sqrt()
        inputs, targets = standardise(features), criterion_for(metric, labels, classes).regression_targets(labels)
        self._solved, self._targets, self._is_one_scene = _ridge_solve(inputs), targets, scenes[:, None] == scenes
        fitted, within_scenes = self._fitted(features)
        self._residuals = torch.linalg.solve(torch.eye(len(inputs)).to(inputs) - within_scenes, targets - fitted)
        self.outputs: Outputs = (targets - self._residuals).cpu().numpy()

    def outputs_for(self, changed: Tensor) -> Outputs:
        """These are the features of the same images, in the same order, after some change to them."""
        fitted, within_scenes = self._fitted(changed)
        outputs: Outputs = (fitted - within_scenes @ self._residuals).cpu().numpy()
        return outputs

    def _fitted(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the fit to all images, and the say that each image has in it for those of its own scene."""
        influence = (features - self._mean) / self._deviation @ self._solved + 1 / len(features)
        return influence @ self._targets, influence * self._is_one_scene


def ridge_weights(inputs: Tensor, targets: Tensor) -> Tensor:
    """Outputs × features, for standardised inputs and centred targets."""
    return (_ridge_solve(inputs) @ targets).T


def fit_head(head: Head, features: Tensor, labels: Tensor, metric: Metric, rows: Tensor | None = None) -> float:
    """Makes the head the logistic regression of these features, leaves it in eval mode, and returns its loss.

    The labels are those of `rows`, which are by default all. Only a chunk of them is worked on at a time.
    """
    rows = torch.arange(len(features)) if rows is None else rows
    chunks, linear = (
        list(zip(rows.split(_FITTED_AT_ONCE), labels.split(_FITTED_AT_ONCE), strict=True)),
        head.eval().linear,
    )
    mean = sum(features[chunk].sum(dim=0) for chunk, _ in chunks) / len(rows)
    variance = sum((features[chunk] - mean).square().sum(dim=0) for chunk, _ in chunks) / len(rows)
    head.norm.running_mean, head.norm.running_var = cast(Tensor, mean), _floored(cast(Tensor, variance))
    for parameter in linear.parameters():
        parameter.detach().zero_()
    criterion = criterion_for(metric, labels, linear.out_features)
    total, penalty = criterion.weight(labels), _LOGISTIC_PENALTY * linear.in_features / len(rows)
    optimizer = torch.optim.LBFGS(
        linear.parameters(), max_iter=_LOGISTIC_ITERATIONS, history_size=_HISTORY, line_search_fn="strong_wolfe"
    )

    def losses() -> Iterator[Tensor]:
        for chunk, truth in chunks:
            yield criterion.summed(head(features[chunk]), truth) / total

    def objective() -> float:
        optimizer.zero_grad()
        loss = 0.0
        for part in chain([penalty * linear.weight.square().sum()], losses()):
            part.backward()
            loss += part.item()
        return loss

    optimizer.step(objective)
    optimizer.zero_grad()
    return sum(part.item() for part in losses())


def _floored(variance: Tensor) -> Tensor:
    return variance + _VARIANCE_FLOOR * variance.median() + torch.finfo().tiny


def _ridge_solve(inputs: Tensor) -> Tensor:
    """Returns (XᵀX + λI)⁻¹Xᵀ."""
    width = inputs.shape[1]
    gram = inputs.T @ inputs + _RIDGE_PENALTY * width * torch.eye(width, device=inputs.device)
    return torch.cholesky_solve(inputs.T, torch.linalg.cholesky(gram))
