"""The first stages of a timm backbone, with a linear head on their pooled features."""

from pathlib import Path
from typing import Any, Self, cast

import safetensors.torch
import timm
from torch import Tensor, nn

from mocnn.api.errors import InputError
from mocnn.documents.assets import Asset
from mocnn.families.pretrained import Variant
from mocnn.store.weights import download_weights, store_weights, stored_weights
from mocnn.tasks.assets import FetchAssets
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.transfer.crops import resize
from mocnn_trainer.transfer.stages import Backbone, split_into_stages


class Head(nn.Sequential):
    """It standardises pooled features, and maps them to logits."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(features, affine=False)
        self.linear = nn.Linear(features, classes)


class Transferred(nn.Module):
    """It consists of a backbone's stages, a global average pool and a head."""

    def __init__(self, backbone: Backbone, classes: int, resolution: int, *, fine_tune: bool) -> None:
        super().__init__()
        self.backbone, self.stages = backbone, backbone.stages.requires_grad_(fine_tune)
        self.head = Head(backbone.widths[-1], classes)
        self.normalisation = backbone.mean, backbone.std
        self.resolution, self.is_frozen = resolution, not fine_tune
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stages.train(mode and not self.is_frozen)
        return self

    def features(self, images: Tensor) -> Tensor:
        maps: Tensor = self.stages(resize(images, self.resolution))
        return maps.mean(dim=(2, 3))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(images))
        return logits


def build(blueprint: Blueprint) -> nn.Module:
    variant = Variant.of(blueprint.architecture)
    if variant.width < 1 and not variant.fine_tune:
        raise InputError("InvalidModel", "A pruned network has to be fine-tuned. Leave out width or fineTune.")
    backbone = load_backbone(variant.backbone, blueprint.asset_file).without_last(variant.dropped_stages)
    backbone = backbone.narrowed(variant.width)
    return Transferred(backbone, blueprint.classes, blueprint.resolution, fine_tune=variant.fine_tune)


def load_backbone(name: str, weights: Path | None) -> Backbone:
    """It comes with random weights if no file is given. It never downloads."""
    config = _config(name)
    is_transformer = timm.models.is_model_in_modules(name, {"vision_transformer"})
    any_size: dict[str, Any] = {"dynamic_img_size": True, "dynamic_img_pad": True} if is_transformer else {}
    try:
        source = {"state_dict": safetensors.torch.load_file(weights), "custom_load": False} if weights else None
        # Built with its own classifier, as timm otherwise lets missing weights pass.
        model: Any = timm.create_model(name, pretrained=bool(weights), pretrained_cfg_overlay=source, **any_size)
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise InputError("InvalidModel", f"The stored weights are not those of {name}: {str(error)[:200]}") from None
    model.reset_classifier(0)
    parameters = sum(each.numel() for each in model.parameters())
    stages, widths = split_into_stages(name, model)
    return Backbone(name, stages, widths, config.mean, config.std, parameters, len(stages))


def fetch(name: str, context: Context) -> Asset:
    licence = _config(name).license
    asset = context.with_retries(stored_weights, name, context.store, context.scratch) or _download(name, context)
    return asset.model_copy(update={"licence": licence})


def _download(name: str, context: Context) -> Asset:
    try:
        file = download_weights(name, _repository(name))
        return context.with_retries(store_weights, name, file, context.store)
    except InputError as error:
        names = cast(FetchAssets, context.attempt.task).names
        commands = " && ".join(f"mocnn upload-weights {each}" for each in _upload_arguments(names))
        raise InputError(
            "WeightsUnavailable",
            f"{error.message} Set HF_ENDPOINT to a mirror or, for a cluster with no internet, run "
            f"`{commands}` on a machine that has it.",
        ) from None


def _upload_arguments(names: list[str]) -> list[str]:
    """That command has no timm to tell it of the backbones that are published by others."""
    elsewhere = {name: _repository(name) for name in names if _repository(name) != f"timm/{name}"}
    at_timm = " ".join(name for name in names if name not in elsewhere)
    return [*filter(None, [at_timm]), *(f"{name} --repository {where}" for name, where in elsewhere.items())]


def _repository(name: str) -> str:
    return _config(name).hf_hub_id or f"timm/{name}"


def _config(name: str) -> timm.models.PretrainedCfg:
    if name not in timm.list_pretrained():
        raise InputError("InvalidModel", f"timm {timm.__version__} has no pretrained backbone named {name}.")
    config = timm.get_pretrained_cfg(name)
    assert config
    return config
