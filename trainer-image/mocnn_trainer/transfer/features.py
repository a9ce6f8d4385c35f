"""Pooled features of frozen networks. They owe nothing to labels, so the store keeps them for any task to use."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import safetensors.torch
import torch
from torch import Tensor, nn

from mocnn.api.base import digest
from mocnn.api.errors import BlockedError
from mocnn.datasets.ledger import Role, marks_in, read_ledger
from mocnn.documents.assets import Asset
from mocnn.documents.dataset import Dataset
from mocnn.documents.files import StoredFile
from mocnn.families.pretrained import Variant
from mocnn.store import keys
from mocnn_trainer.context import Context
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import autocast, inference_precision
from mocnn_trainer.training.tensors import cpu_copies
from mocnn_trainer.transfer.crops import whole_images
from mocnn_trainer.transfer.stages import Backbone

log = logging.getLogger(__name__)

_BEHAVIOUR = 1
"""Part of the key of stored features. Raise it whenever the same backbone and images would give others."""
_BATCHES_PER_LOG_LINE = 32
_INT8_IMAGES, _INT8_WEIGHTS, _INT8_SPEED_UP = 1500, 10_000_000, 1.5


class Extractor:
    """It runs images through a backbone as it stands, and pools what its last stages put out."""

    def __init__(self, backbone: Backbone, context: Context) -> None:
        self._backbone, self._context, self._device = backbone, context, torch.device(context.device)
        self._stages: nn.Sequential = backbone.stages.eval()
        self._stages.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._mean = torch.tensor(backbone.mean, device=self._device).view(3, 1, 1)
        self._std = torch.tensor(backbone.std, device=self._device).view(3, 1, 1)

    def without_last(self, dropped: int) -> "Extractor":
        return Extractor(self._backbone.without_last(dropped), self._context)

    def by_depth(self, images: Images, rows: Tensor, side: int, depths: int) -> list[Tensor]:
        """Item N holds the features with N stages dropped."""
        pooled = self._pooled(whole_images(images, rows, side), depths)
        return [torch.cat(parts) for parts in zip(*pooled, strict=True)]

    def last(self, images: Images, rows: Tensor, side: int, change: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        parts, batches = [], whole_images(images, rows, side)
        batches = map(change, batches) if change else batches
        for (pooled,) in self._in_int8(batches, side) if self._suits_int8(len(rows)) else self._pooled(batches, 1):
            parts.append(pooled)
            if len(parts) % _BATCHES_PER_LOG_LINE == 0:
                log.info("frozen pass: %d of %d images", sum(map(len, parts)), len(rows))
        return torch.cat(parts)

    def seconds(self, images: int, seconds_each: float) -> float:
        """Returns what `last` takes, given the pace of a few images."""
        return images * seconds_each / (_INT8_SPEED_UP if self._suits_int8(images) else 1)

    def _suits_int8(self, images: int) -> bool:
        """It is for a CPU that lacks bfloat16, which is as fast. The export has to be worth its seconds."""
        lacks_bfloat16 = self._device.type == "cpu" and not inference_precision(self._device)
        return lacks_bfloat16 and images >= _INT8_IMAGES and self._weights_in_products >= _INT8_WEIGHTS

    @cached_property
    def _weights_in_products(self) -> int:
        return sum(each.weight.numel() for each in self._stages.modules() if isinstance(each, nn.Linear))

    def _in_int8(self, batches: Iterator[Tensor], side: int) -> Iterator[list[Tensor]]:
        from mocnn_trainer.transfer.int8 import quantised  # slow to import

        pool = quantised(
            nn.Sequential(self._stages, nn.AdaptiveAvgPool2d(1), nn.Flatten()), side, self._context.scratch
        )
        for inputs in batches:
            self._context.heartbeat()
            yield [pool((inputs - self._mean) / self._std)]

    def _pooled(self, batches: Iterator[Tensor], depths: int) -> Iterator[list[Tensor]]:
        for inputs in batches:
            self._context.heartbeat()
            maps, pooled = (inputs - self._mean) / self._std, []
            with torch.no_grad(), autocast(self._device, inference_precision(self._device)):
                for number, stage in enumerate(self._stages):
                    maps = stage(maps)
                    if number >= len(self._stages) - depths:
                        pooled.append(maps.mean(dim=(2, 3), dtype=torch.float32))
            yield pooled[::-1]


class FeatureCache:
    """It stores a frozen network's features of the training, validation and unlabelled images, in that order."""

    def __init__(self, variant: Variant, asset: Asset, dataset: Dataset, context: Context) -> None:
        side = variant.resolution or dataset.image_size
        self._network = digest(asset.digest, variant.dropped_stages, side, _BEHAVIOUR)
        self._key, self._dataset, self._context = keys.features(dataset.digest, self._network), dataset, context

    def load(self) -> Tensor | None:
        """Returns None if they are missing or damaged."""
        return self._load(self._key)

    def _load(self, key: str) -> Tensor | None:
        if path := self._context.fetch(key):
            with suppress(safetensors.SafetensorError):
                return safetensors.torch.load_file(path)["features"].to(self._context.device)
        return None

    def inherited(self, width: int) -> tuple[Tensor, Tensor]:
        """Returns the features with those of a retraining's unchanged images filled in, and the rows that are not."""
        count, changes = self._dataset.unlabelled_rows.stop, self._dataset.changes
        features, places = torch.empty(count, width, device=self._context.device), torch.full((count,), -1)
        earlier = (
            self._load(keys.features(changes.since, self._network)) if changes and changes.has_same_pixels else None
        )
        if changes and earlier is not None and (marks := self._marks(self._dataset.ledger)):
            rows = {mark: row for row, mark in enumerate(self._marks(changes.ledger)[: len(earlier)])}
            places = torch.tensor([rows.get(mark, -1) for mark in marks])
            features[places >= 0] = earlier[places[places >= 0]]
        return features, (places < 0).nonzero().flatten()

    def _marks(self, file: StoredFile | None) -> list[int]:
        ledger = read_ledger(file, self._context.store, self._context)
        return [] if ledger is None else marks_in(ledger, Role.TRAIN, Role.VALIDATION, Role.UNLABELLED).tolist()

    def save(self, features: Tensor) -> None:
        with suppress(BlockedError):  # they can be computed again
            safetensors.torch.save_file(cpu_copies({"features": features}), file := self._context.scratch / "features")
            self._context.store.upload(self._key, file)


def shuffled_rows(count: int, seed: int) -> Tensor:
    """Prepared images lie class by class. Any first part of this order is a fair sample of them."""
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed))
