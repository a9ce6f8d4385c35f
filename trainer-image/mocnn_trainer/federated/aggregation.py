"""From the sites' changes to new global weights."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import torch

from mocnn_trainer.training.tensors import Weights

_BETAS, _ADAPTIVITY = (0.9, 0.99), 1e-3  # FedAdam's (Reddi et al., 2021)


class GlobalState(NamedTuple):
    """It holds the global weights, with the server optimiser's state."""

    weights: Weights
    first: Weights
    second: Weights
    """Adam's two moments. Both are empty under SGD."""


def reason_to_reject(update: Weights | None, weights: Weights) -> str | None:
    if update is None:
        return "its file is missing or damaged"
    if update.keys() != weights.keys():
        return "its tensors are not the network's"
    for name, value in weights.items():
        if (update[name].shape, update[name].dtype) != (value.shape, value.dtype):
            return f"{name} has the wrong shape or type"
        if not update[name].isfinite().all():
            return f"{name} holds NaN or infinity"
    return None


def aggregate(
    state: GlobalState,
    updates: dict[str, Weights],
    shares: dict[str, float],
    optimizer: Literal["sgd", "adam"],
    rate: float,
    trainable: Collection[str],
) -> GlobalState:
    moved = GlobalState({}, {}, {})
    for name, value in state.weights.items():
        change = torch.zeros_like(value)
        for site, share in shares.items():
            change.add_(updates[site][name], alpha=share)
        if name in trainable and optimizer == "adam":
            first = moved.first[name] = _BETAS[0] * state.first.get(name, 0) + (1 - _BETAS[0]) * change
            second = moved.second[name] = _BETAS[1] * state.second.get(name, 0) + (1 - _BETAS[1]) * change**2
            change = first / (second.sqrt() + _ADAPTIVITY)
        # Batch-norm statistics are only averaged: a longer step could take a variance below zero.
        moved.weights[name] = value + change * (rate if name in trainable else 1)
    return moved
