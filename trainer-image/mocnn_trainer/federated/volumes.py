"""A site's labelled volumes: trained on in patches, and scored whole."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from monai.inferers.utils import sliding_window_inference
from numpy.typing import NDArray
from torch import Tensor

from mocnn.api.federation import LocalTraining
from mocnn.datasets.sources.files import open_files
from mocnn.documents.dataset import Split
from mocnn.documents.exchange import Call, DataSchema, Findings
from mocnn.problems.segmentation import Segmentation
from mocnn.tasks.site import Participate
from mocnn.volumes.cases import MAX_LABEL, Volume
from mocnn.volumes.inventory import take_inventory
from mocnn.volumes.resampling import margins, network_input, resize_labels
from mocnn_trainer.context import Context
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.federated.site import Forward, RawScore
from mocnn_trainer.losses.segmentation import segmentation_loss
from mocnn_trainer.training.data import Batch

log = logging.getLogger(__name__)

_BATCH = 2
_CENTRES = 1000
_SLAB_VALUES = 2**25


class Resampled(NamedTuple):
    """It is a volume at the agreed spacing."""

    voxels: NDArray[np.float32]
    labels: NDArray[np.uint8]
    """Both are memory maps, with channels first."""
    foreground: NDArray[np.int64]
    """A sample of its voxels' positions."""


class SiteVolumes:
    """It is a SiteDataset for segmentation. Its files are kept by digest, so that a copy counts once."""

    def __init__(self, task: Participate, call: Call, context: Context, device: torch.device) -> None:
        self._task, self._seed, self._context, self._device = task, call.seed, context, device
        with ExitStack() as stack:
            files = open_files(task.dataset, context, stack)
            self._inventory = inventory = take_inventory(files, task.dataset, context, self._keep)
        groups = {item.group for item in inventory.items} - {""}
        log.info("%d volumes in %d groups, with the labels %s", len(inventory.items), len(groups), inventory.labels)
        for item in inventory.copies:
            log.warning("skipped %s: a copy of another volume", item.case.images[0])
        self.findings = Findings(skipped=len(inventory.copies))
        classes = sorted(map(str, inventory.labels))
        self.offer = DataSchema(classes=classes, shape=inventory.shape, spacing=inventory.spacing)

    def adopt(self, terms: DataSchema) -> None:
        self._terms, self._patch, splits = terms, terms.shape[1:], self._inventory.splits
        if share := self._task.share:
            rows = deal({split: np.zeros(len(each), np.int64) for split, each in splits.items()}, share, self._seed)
            splits = {split: [each[row] for row in rows[split]] for split, each in splits.items()}
        self._volumes = {split: list(map(self._resample, each)) for split, each in splits.items()}

    def size(self, split: Split) -> int:
        return len(self._volumes[split])

    def steps(self, local: LocalTraining) -> int:
        return math.ceil(self.size("train") / (local.batch_size or _BATCH))

    def epoch(self, local: LocalTraining, seed: int, number: int) -> Iterator[Batch]:
        rng = np.random.default_rng([seed, number])
        for rows in np.array_split(rng.permutation(self.size("train")), self.steps(local)):
            patches = [self._patch_of(self._volumes["train"][row], rng) for row in rows]
            voxels, labels = (torch.from_numpy(np.stack(each)).to(self._device) for each in zip(*patches, strict=True))
            yield voxels, labels

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return segmentation_loss(logits, labels)

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> RawScore:
        problem, losses, scores = Segmentation(), [], []
        for volume in self._volumes[split]:
            voxels, labels = torch.tensor(volume.voxels)[None], torch.tensor(volume.labels)[None]
            logits = sliding_window_inference(
                voxels, self._patch, local.batch_size or _BATCH, forward, mode="gaussian", sw_device=self._device
            )
            assert isinstance(logits, Tensor)
            slabs = math.ceil(logits.numel() / _SLAB_VALUES)  # the loss makes several copies of what it is given
            parts = zip(logits.chunk(slabs, dim=2), labels.chunk(slabs, dim=2), strict=True)
            losses.append(fmean(self.loss(*part).item() for part in parts))
            mask, outputs = volume.labels[0], logits[0].numpy()
            if not problem.is_blank(mask, outputs):
                scores.append(problem.score(mask, outputs))
        return RawScore(fmean(losses), fmean(scores or [1]), counted=len(scores))

    def _keep(self, digest: str, volume: Volume) -> None:
        np.save(self._file(digest, "voxels"), volume.scan.voxels)
        np.save(self._file(digest, "labels"), volume.labels)

    def _resample(self, digest: str) -> Resampled:
        self._context.heartbeat()
        assert self._terms.spacing
        voxels_file, labels_file = self._file(digest, "voxels"), self._file(digest, "labels")
        voxels, labels = np.load(voxels_file), np.load(labels_file)
        shape = self._inventory.by_digest[digest].grid_at(self._terms.spacing)
        padding = margins(shape, self._patch)
        places = np.zeros(MAX_LABEL + 1, np.uint8)
        places[list(map(int, self._terms.classes))] = range(len(self._terms.classes))
        marks = np.pad(places[resize_labels(labels, shape)], padding)
        np.save(voxels_file, np.pad(network_input(voxels, shape), [(0, 0), *padding]))
        np.save(labels_file, marks[None])
        foreground = np.argwhere(marks)
        centres = foreground[:: max(1, len(foreground) // _CENTRES)].copy()
        return Resampled(np.load(voxels_file, mmap_mode="r"), np.load(labels_file, mmap_mode="r"), centres)

    def _patch_of(self, volume: Resampled, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Half are centred on foreground, which in a large volume a random patch would seldom meet."""
        patch = np.array(self._patch)
        room = volume.labels.shape[1:] - patch
        corner = rng.integers(room + 1)
        if len(volume.foreground) and rng.random() < 0.5:
            corner = (rng.choice(volume.foreground) - patch // 2).clip(0, room)
        window = (slice(None), *map(slice, corner, corner + patch))
        shuffled = self._task.share and self._task.share.shuffled
        return volume.voxels[window], rng.permuted(volume.labels[window]) if shuffled else volume.labels[window]

    def _file(self, digest: str, part: str) -> Path:
        return self._context.scratch / f"{digest}-{part}.npy"
