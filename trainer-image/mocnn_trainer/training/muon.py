"""Muon (Jordan et al., 2024): momentum whose update is orthogonalised, so that every direction of a matrix learns."""

import math
from collections import defaultdict
from collections.abc import Sequence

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

    def __init__(self, weights: Sequence[Tensor], lr: float, momentum: float) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum})
        alike: defaultdict[tuple[int, int], list[Tensor]] = defaultdict(list)
        for weight in weights:
            alike[len(weight), math.ceil(math.log2(weight[0].numel()))].append(weight)
        self._stacks = [_Stack(each) for each in alike.values()]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, momentum = (self.param_groups[0][name] for name in ("lr", "momentum"))
        for stack in self._stacks:
            gradients = stack.filled([torch.zeros_like(each) if each.grad is None else each.grad for each in stack])
            if not (state := self.state[stack[0]]):
                state["velocity"] = torch.zeros_like(gradients)
            velocity = torch.add(gradients, state["velocity"], alpha=momentum, out=state["velocity"])
            directions = orthogonalised(gradients.add(velocity, alpha=momentum))
            weights = stack.filled(stack)
            norms = _norms(weights)
            weights.addcmul_(directions, norms / _norms(directions), value=-rate)
            weights.mul_(norms / _norms(weights))
            stack.write_back()


class _Stack(list[Tensor]):
    """A stack pads weights with equally many rows into one batch of matrices, as a GPU pays by the operation."""

    def __init__(self, weights: list[Tensor]) -> None:
        super().__init__(weights)
        self._matrices = weights[0].new_zeros(len(self), len(self[0]), max(each[0].numel() for each in self))
        pairs = zip(self._matrices, self, strict=True)
        self._places = [matrix[:, : weight[0].numel()].view(weight.shape) for matrix, weight in pairs]

    def filled(self, values: list[Tensor]) -> Tensor:
        torch._foreach_copy_(self._places, values)
        return self._matrices

    def write_back(self) -> None:
        torch._foreach_copy_(self, self._places)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each keeps its singular vectors, and Newton-Schulz iteration brings its singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT  # for the smaller Gram matrix
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / _norms(matrices)
    for _ in range(_ITERATIONS):
        gram = matrices.bmm(matrices.mT)
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices


def _norms(matrices: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.matrix_norm(matrices, keepdim=True)
    return norms + _TINY


def split_parameters(model: nn.Module, classes: int) -> tuple[list[Tensor], list[Tensor]]:
    """Returns the hidden convolutions and linear maps, which suit Muon, and all else that trains, which doesn't.

    That is biases, gains, embeddings, the output layer, and weights that start at zero and so have no norm to keep.
    """
    trainable = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    embeddings = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    matrices = [each for name, each in trainable.items() if name.endswith("weight") and each.ndim > 1]
    output = next((each for each in reversed(matrices) if len(each) == classes), None)
    hidden: list[Tensor] = [each for each in matrices if each is not output and each not in embeddings and each.any()]
    chosen = set(hidden)
    return hidden, [each for each in trainable.values() if each not in chosen]
