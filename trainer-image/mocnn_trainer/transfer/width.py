"""Narrows a backbone, by pruning the inner channels of the blocks that widen their input and project it back."""

import torch
from torch import Tensor, nn

Projection = nn.Conv2d | nn.Linear

_MULTIPLE = 8
"""Vector units work on this many channels at once."""
_DAMPING = 0.01
_SIZES = "in_channels", "out_channels", "groups", "num_features", "in_features", "out_features"


def projection_of(stage: nn.Module) -> Projection | None:
    """Returns the last layer of an inverted residual block or an MLP. Any other stage has nothing to prune."""
    if len(layers := _layers(stage)) < 2:
        return None
    (outputs, inner), first = layers[-1].weight.shape[:2], layers[0]
    inputs = first.in_channels if isinstance(first, nn.Conv2d) else first.in_features
    return layers[-1] if inner > max(inputs, outputs) else None


def inner_channels(stages: nn.Sequential) -> list[int]:
    return [projection.weight.shape[1] if (projection := projection_of(each)) else 0 for each in stages]


def narrow(stages: nn.Sequential, width: float) -> None:
    """Gives them the shape of that width. `prune` chooses the channels that belong in it."""
    for stage, inner in zip(stages, inner_channels(stages), strict=True):
        if inner:
            kept = max(_MULTIPLE, round(width * inner / _MULTIPLE) * _MULTIPLE)
            _shrink(stage, inner, min(kept, inner))


@torch.no_grad()
def prune(stages: nn.Sequential, narrower: nn.Sequential, images: Tensor) -> None:
    """Fills `narrower` with the channels that matter most on these images. It spoils `stages`."""
    maps = images
    is_pruned = any(
        each.shape != twin.shape for each, twin in zip(stages.parameters(), narrower.parameters(), strict=True)
    )
    for stage, twin in zip(stages.eval(), narrower.eval(), strict=True):
        projection, count = _layers(stage)[-1], _layers(twin)[-1].weight.shape[1]
        kept = None
        if count < projection.weight.shape[1]:
            kept = _choose_and_refit(stage, projection, count, _activations(stage, projection, maps))
        for tensor, target in zip(stage.state_dict().values(), twin.state_dict().values(), strict=True):
            dimensions = [at for at, size in enumerate(tensor.shape) if size != target.shape[at]]
            target.copy_(tensor if kept is None or not dimensions else tensor.index_select(dimensions[0], kept))
        maps = twin(maps) if is_pruned else maps


def _layers(module: nn.Module) -> list[Projection]:
    return [each for each in module.modules() if isinstance(each, Projection)]


def _activations(stage: nn.Module, projection: Projection, maps: Tensor) -> Tensor:
    """Returns what the projection is given: a row for each pixel, and a column for each channel."""
    given: list[Tensor] = []
    with projection.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0])):
        stage(maps)
    return given[0].movedim(1 if isinstance(projection, nn.Conv2d) else -1, -1).flatten(end_dim=-2)


def _choose_and_refit(stage: nn.Module, projection: Projection, count: int, activations: Tensor) -> Tensor:
    """The channels that stay are refitted to stand in for the rest (Optimal Brain Surgeon: Hassibi and Stork, 1993)."""
    layers = list(stage.modules())
    norm = next((each for each in layers[layers.index(projection) :] if isinstance(each, nn.BatchNorm2d)), None)
    before, inner = _exact(projection.weight.flatten(1)), activations.shape[1]
    gains = torch.ones_like(before[:, 0])
    if norm and norm.running_var is not None:
        gains = _exact(norm.weight.square() / (norm.running_var + norm.eps))

    covariance = _exact(torch.cov(activations.T))
    covariance.diagonal().add_(_DAMPING * covariance.diagonal().mean() + torch.finfo().tiny)
    weights, precision = before.clone(), covariance.inverse()
    kept = torch.ones(inner, dtype=torch.bool, device=weights.device)
    while (surplus := int(kept.sum()) - count) > 0:
        errors = (gains @ weights.square() / precision.diagonal()).masked_fill(~kept, torch.inf)
        going = errors.topk(min(surplus, max(1, inner // 128)), largest=False).indices
        stand_ins = torch.linalg.solve(precision[going][:, going], precision[going])
        weights -= weights[:, going] @ stand_ins
        precision -= precision[:, going] @ stand_ins
        kept[going] = False

    shift = ((weights * kept - before) @ _exact(activations.mean(dim=0))).to(activations)
    if norm and norm.running_mean is not None:
        norm.running_mean += shift
    elif projection.bias is not None:
        projection.bias -= shift
    projection.weight.copy_(weights.float().view(projection.weight.shape))
    return kept.nonzero().flatten().to(activations.device)


def _exact(values: Tensor) -> Tensor:
    """Apple's GPUs have no float64."""
    return (values.cpu() if values.device.type == "mps" else values).double()


def _shrink(stage: nn.Module, inner: int, count: int) -> None:
    """In the smallest module around the projection and another layer, only the inner channels come in that number."""
    projection = _layers(stage)[-1]
    *_, block = (each for each in stage.modules() if projection in _layers(each)[1:])
    for layer in block.modules():
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
            for dimension in (dimension for dimension, size in enumerate(tensor.shape) if size == inner):
                tensor.data = tensor.data.narrow_copy(dimension, 0, count)
        for name in (name for name in _SIZES if vars(layer).get(name) == inner):
            setattr(layer, name, count)
