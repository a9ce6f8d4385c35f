"""Prepared images, served in batches and augmented on the device, with no DataLoader."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from posixpath import basename
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mocnn.datasets.held_out import stratified_rows
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.files import Checksum
from mocnn.documents.plan import Shape
from mocnn.problems import Targets
from mocnn.store import keys
from mocnn_trainer.context import Context
from mocnn_trainer.training.augmentation import Draws, augment, draw
from mocnn_trainer.training.device import send

Batch = tuple[Tensor, Tensor]
Rows = NDArray[np.int64]
_RESIDENT_SHARE = 0.25
_COPY_ROWS, _READ_AHEAD = 1024, 4


def load_dataset(digest: str, context: Context) -> Dataset:
    with suppress(ValueError):
        if path := context.fetch(keys.dataset(digest)):
            return Dataset.from_bytes(path.read_bytes())
    raise context.discard(keys.dataset(digest))


def load_labels(digest: str, split: Split, context: Context) -> Targets:
    return np.array(_load_array(digest, keys.labels(digest, split), context))


def load_pixels(digest: str, split: Split, context: Context) -> NDArray[np.uint8]:
    return _load_array(digest, keys.images(digest, split), context)


def load_identities(dataset: Dataset, split: Split, context: Context) -> NDArray[np.void] | None:
    """A dataset of an earlier format has none."""
    return _load_array(dataset.digest, keys.identities(dataset.digest, split), context) if dataset.scenes else None


def _load_array(digest: str, key: str, context: Context) -> NDArray[Any]:
    expected = load_dataset(digest, context).checksums.get(basename(key), Checksum())
    path = context.fetch_whole(key, expected.matches, voucher=keys.dataset(digest))
    try:
        array: NDArray[Any] = np.load(path, mmap_mode="r")
    except (ValueError, EOFError):  # earlier formats have no checksums
        raise context.discard(key, keys.dataset(digest)) from None
    return array


def held_out_rows(shape: Shape, share: float, context: Context) -> Rows:
    """These are rows of the validation split."""
    identities = load_identities(load_dataset(shape.dataset_digest, context), "validation", context)
    units = None if identities is None else identities["unit"]
    return stratified_rows(load_labels(shape.dataset_digest, "validation", context), share, shape.seed, units)


class Images:
    """On a GPU with room for them they live there. Otherwise each batch is read from a memory map."""

    def __init__(
        self,
        parts: Sequence[NDArray[np.uint8]],
        labels: Targets,
        device: torch.device,
        rows: Rows | None = None,
    ) -> None:
        """The parts are numbered end to end, and `rows` picks from them. By default it picks every image."""
        self._rows = np.arange(len(labels)) if rows is None else rows
        self.labels = torch.from_numpy(labels[self._rows]).to(device)
        self.side: int = parts[0].shape[1]
        self._parts, self._device = parts, device
        self._resident: Tensor | None = None
        size = len(self) * math.prod(parts[0].shape[1:])
        if device.type == "cuda" and 0 < size < _RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]:
            self._resident = torch.cat(list(self.batches(torch.arange(len(self)).split(_COPY_ROWS))))

    @classmethod
    def load(
        cls, digest: str, splits: Sequence[Split], context: Context, device: torch.device, rows: Rows | None = None
    ) -> Self:
        parts = [load_pixels(digest, split, context) for split in splits]
        labels = np.concatenate([load_labels(digest, split, context) for split in splits])
        return cls(parts, labels, device, rows)

    @classmethod
    def with_unlabelled(
        cls, dataset: Dataset, context: Context, device: torch.device, rows: Rows | None = None
    ) -> Self:
        """Returns the training and validation images, and then the unlabelled ones, whose labels are -1."""
        known = cls.load(dataset.digest, ["train", "validation"], context, torch.device("cpu"))
        more = [_load_array(dataset.digest, keys.unlabelled(dataset.digest), context)] if dataset.unlabelled else []
        unknown = np.full((dataset.unlabelled, *known.labels.shape[1:]), -1, np.int8)
        labels = np.concatenate([known.labels.numpy(), unknown])
        return cls([*known._parts, *more], labels, device, rows)

    def __len__(self) -> int:
        return len(self.labels)

    def steps(self, batch_size: int) -> int:
        """Returns the steps per epoch. A last batch of one image is left out, as batch norm can't take it."""
        return math.ceil((len(self) - 1) / batch_size)

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        pixels = self.batches(torch.arange(len(self)).split(batch_size))
        return zip(map(_as_input, pixels), self.labels.split(batch_size), strict=True)

    def shuffled(
        self,
        batch_size: int,
        augmentation: str,
        *,
        seed: int,
        epoch: int,
        start: int = 0,
        strength: float = 1,
        alternate_flips: bool = False,
    ) -> Iterator[Batch]:
        """Seed and epoch decide every draw, so resuming at step `start` needs no saved generator.

        With `alternate_flips`, each image is mirrored in every other epoch (Jordan, 2024), and not at random.
        """
        rng = np.random.default_rng([seed, epoch])
        order = torch.from_numpy(rng.permutation(len(self)))
        draws = draw(augmentation, len(self), self.side, rng, strength)
        if alternate_flips and draws.flips is not None:
            mirrored_parity = torch.from_numpy(np.random.default_rng(seed).integers(0, 2, len(self)))
            draws = draws._replace(flips=mirrored_parity[order] == epoch % 2)
        labels = self.labels[send(order, self._device)]
        draws = Draws(*(None if each is None else send(each, self._device) for each in draws))
        batches = [slice(step * batch_size, (step + 1) * batch_size) for step in range(start, self.steps(batch_size))]
        for batch, pixels in zip(batches, self.batches(order[batch] for batch in batches), strict=True):
            yield _as_input(augment(pixels, draws, batch)), labels[batch]

    def pixels(self, rows: Tensor) -> Tensor:
        """Returns N×S×S×3 bytes, on the device."""
        if self._resident is not None:
            return self._resident[send(rows, self._device)]
        return send(torch.from_numpy(self._read(rows.numpy())), self._device)

    def batches(self, batches: Iterable[Tensor]) -> Iterator[Tensor]:
        """Yields the pixels of each batch of rows. For a GPU, a thread reads them from the disk ahead of time."""
        if self._resident is not None or self._device.type == "cpu":
            yield from map(self.pixels, batches)
            return
        with ThreadPoolExecutor(1) as reader:
            reads = (reader.submit(self._read, rows.numpy()) for rows in batches)
            ahead = deque(islice(reads, _READ_AHEAD))
            while ahead:
                ahead.extend(islice(reads, 1))
                yield send(torch.from_numpy(ahead.popleft().result()), self._device)

    def _read(self, rows: Rows) -> NDArray[np.uint8]:
        wanted, pixels = self._rows[rows], np.empty((len(rows), *self._parts[0].shape[1:]), np.uint8)
        for part in self._parts:
            here = (wanted >= 0) & (wanted < len(part))
            pixels[here] = part[wanted[here]]
            wanted = wanted - len(part)
        return pixels


def _as_input(pixels: Tensor) -> Tensor:
    """N×S×S×3 in memory is what channels_last means, so nothing moves."""
    return pixels.permute(0, 3, 1, 2) / 255
