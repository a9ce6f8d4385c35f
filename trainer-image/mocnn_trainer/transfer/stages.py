"""Cuts a network of timm's into stages. Those of a convolutional one are found by watching an image pass through."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Self

import timm
import torch
from torch import Tensor, nn

from mocnn.api.errors import InputError
from mocnn.families.pretrained import HEAVY_PARAMETERS
from mocnn_trainer.transfer.width import inner_channels, narrow

_TRIAL_SIDE = 96
"""The smallest that every convolutional network takes, Inception too."""


class Backbone(NamedTuple):
    """A backbone is a network as a sequence of stages, each from one feature map to the next."""

    name: str
    stages: nn.Sequential
    widths: list[int]
    """The channels that each stage puts out."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    """Of the images that it was trained on."""
    published_parameters: int
    published_stages: int
    """These two count the stages that were dropped too."""

    def without_last(self, dropped: int) -> Self:
        kept = len(self.stages) - dropped
        if kept < 1:
            raise InputError("InvalidModel", f"{self.name} has too few stages to drop {dropped}: {len(self.stages)}.")
        return self._replace(stages=nn.Sequential(*list(self.stages)[:kept]), widths=self.widths[:kept])

    def narrowed(self, width: float) -> Self:
        """Raises InputError if it has no inner channels, or ties them together in a way of its own."""
        if width == 1:
            return self
        if any(inner_channels(self.stages)):
            narrow(stages := copy.deepcopy(self.stages), width)
            with suppress(RuntimeError), torch.no_grad():
                stages(_noise(torch.Size([1, 3, _TRIAL_SIDE, _TRIAL_SIDE])))
                return self._replace(stages=stages)
        raise InputError("InvalidModel", f"{self.name} has no blocks that can be pruned, so its width is 1.")

    @property
    def is_heavy(self) -> bool:
        return self.published_parameters >= HEAVY_PARAMETERS


class _Whole(nn.Module):
    """It is the one stage of a network whose parts don't form a chain."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.model.forward_features(images)
        return maps


class _Embedding(nn.Module):
    """It is a transformer's first stage. Its tokens go on as a feature map that is one pixel wide."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        model.blocks, model.norm = nn.Sequential(), nn.Identity()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        tokens: Tensor = self.model.forward_features(images)
        return tokens.mT.unsqueeze(3)


class _OnTokens(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        tokens = maps.squeeze(3).mT
        for layer in self:
            tokens = layer(tokens)
        return tokens.mT.unsqueeze(3)


@torch.no_grad()
def split_into_stages(name: str, model: Any) -> tuple[nn.Sequential, list[int]]:
    """Returns the stages, whose composition is the model's `forward_features`, and their widths.

    A stage is a convolution or a block, with the norms, activations and pools that follow it.
    """
    model.eval()
    if type(model) is timm.models.VisionTransformer:
        *blocks, last = model.blocks
        later = [*map(_OnTokens, blocks), _OnTokens(last, model.norm)]
        return nn.Sequential(_Embedding(model), *later).eval(), [model.embed_dim] * (1 + len(later))
    maps = _noise(torch.Size([1, 3, _TRIAL_SIDE, _TRIAL_SIDE]))
    if not _is_convolutional(model, maps):
        raise InputError("InvalidModel", f"{name} is neither a convolutional network nor a plain vision transformer.")
    stages: list[nn.Sequential] = []
    widths: list[int] = []
    for layer in _chain(model, model.forward_features, maps) or [_Whole(model)]:
        maps = layer(maps)
        if not stages or any(isinstance(each, nn.Conv2d) for each in layer.modules()):
            stages.append(nn.Sequential())
            widths.append(0)
        stages[-1].append(layer)
        widths[-1] = maps.shape[1]
    return nn.Sequential(*stages), widths


def _is_convolutional(model: Any, image: Tensor) -> bool:
    try:
        maps = model.forward_features(image)
    except (RuntimeError, AssertionError):  # other transformers insist on one size
        return False
    return _is_map(maps) and maps.shape[1] == model.num_features


def _chain(module: nn.Module, forward: Callable[[Tensor], Tensor], example: Tensor) -> list[nn.Module] | None:
    """Layers that, run in turn, give exactly what `forward` gives. None if it does more, such as add a shortcut."""
    maps = _noise(example.shape)
    called: list[nn.Module] = []
    with ExitStack() as hooks:
        for child in _children(module):
            hooks.enter_context(child.register_forward_pre_hook(lambda layer, _: called.append(layer)))
        expected = forward(maps.clone())

    layers: list[nn.Module] = []
    for child in called:
        try:
            example, maps = maps, child(maps)
        except (RuntimeError, TypeError, ValueError, AssertionError, IndexError):  # it takes some other input
            return None
        if not _is_map(maps):
            return None
        layers += (_holds_a_sequence(child) and _chain(child, child, example)) or [child]
    return layers if torch.equal(maps, expected) else None


def _children(module: nn.Module) -> Iterator[nn.Module]:
    """A list is never called itself, so its members stand in for it."""
    for child in module.children():
        yield from _children(child) if isinstance(child, nn.ModuleList | nn.ModuleDict) else [child]


def _holds_a_sequence(module: nn.Module) -> bool:
    """A row of like blocks counts too. Any other module is a block itself, and stays whole."""
    has_like_children = len({type(child) for child in module.children()}) == 1
    parts = module, *module.children()
    return has_like_children or any(isinstance(each, nn.Sequential | nn.ModuleList) for each in parts)


def _is_map(value: object) -> bool:
    return isinstance(value, Tensor) and value.ndim == 4


def _noise(shape: torch.Size) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))
