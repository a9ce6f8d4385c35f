"""Muon (Jordan et al., 2024): momentum whose update is orthogonalised, so that every direction of a matrix learns."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 3
_TINY = 1e-12


class Muon(torch.optim.Optimizer):
    """Each weight keeps its norm, and `lr` is a step's length as a share of that norm.

    So one rate suits any shape and any initialisation, and no weight decay is needed. torch's own Muon takes no
    convolutions, and works in bfloat16, which many CPUs emulate slowly.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, momentum: float) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group["lr"], group["momentum"])

    def _update(self, weight: Tensor, gradient: Tensor, rate: float, momentum: float) -> None:
        state = self.state[weight]
        if not state:
            state["velocity"] = torch.zeros_like(weight)
        velocity = state["velocity"].mul_(momentum).add_(gradient)
        nesterov = gradient.add(velocity, alpha=momentum)
        direction = orthogonalised(nesterov.flatten(1)).reshape(weight.shape)
        norm = weight.norm()
        weight.addcmul_(direction, norm / (direction.norm() + _TINY), value=-rate)
        weight.mul_(norm / weight.norm())


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with the singular values brought near 1 by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T  # for the smaller Gram matrix
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + _TINY)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def split_parameters(model: nn.Module, classes: int) -> tuple[list[Tensor], list[Tensor]]:
    """The hidden convolutions and linear maps, which suit Muon, and all else that trains, which doesn't.

    That is biases, gains, embeddings, the output layer, and weights that start at zero and so have no norm to keep.
    """
    trainable = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    embeddings = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    matrices = [each for name, each in trainable.items() if name.endswith("weight") and each.ndim > 1]
    output = next((each for each in reversed(matrices) if len(each) == classes), None)
    hidden: list[Tensor] = [each for each in matrices if each is not output and each not in embeddings and each.any()]
    chosen = set(hidden)
    return hidden, [each for each in trainable.values() if each not in chosen]
