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
from monai.losses.dice import DiceCELoss
from numpy.typing import NDArray
from torch import Tensor

from mocnn.api.errors import InputError
from mocnn.api.federation import LocalTraining
from mocnn.datasets.files import open_files
from mocnn.datasets.patterns import matcher
from mocnn.documents.dataset import Split
from mocnn.documents.exchange import Call, DataSchema, Findings
from mocnn.tasks.site import Participate
from mocnn.volumes.cases import MAX_LABEL, find_cases, read_case
from mocnn.volumes.dice import dice_by_class, mean_dice
from mocnn.volumes.groups import find_groups
from mocnn.volumes.resampling import margins, network_input, resize_labels, shape_at
from mocnn.volumes.splits import Entry, split_as_first_release, split_volumes
from mocnn_trainer.context import Context
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.federated.site import Forward, RawScore
from mocnn_trainer.training.data import Batch

log = logging.getLogger(__name__)

_BATCH = 2
_CENTRES = 1000
_SLAB_VALUES = 2**25


class Resampled(NamedTuple):
    """A volume at the agreed spacing."""

    voxels: NDArray[np.float32]
    labels: NDArray[np.uint8]
    """Both are memory maps, with channels first."""
    foreground: NDArray[np.int64]
    """A sample of its voxels' positions."""


class SiteVolumes:
    """A SiteDataset for segmentation. Its files are kept by digest, so that a copy counts once."""

    def __init__(self, task: Participate, call: Call, context: Context, device: torch.device) -> None:
        self._task, self._seed, self._context, self._device = task, call.seed, context, device
        self._is_first_release = call.method is None
        self._spacings: dict[str, tuple[float, ...]] = {}
        self._criterion = DiceCELoss(to_onehot_y=True, softmax=True)
        entries, shapes, label_sets = [], [], []
        with ExitStack() as stack:
            files = open_files(task.dataset, context, stack)
            is_excluded = matcher(task.dataset.exclude or [])
            paths = [path for path in files.paths if not is_excluded(path)]
            cases = find_cases(paths, in_subfolders=not self._is_first_release)
            groups = [""] * len(cases) if self._is_first_release else find_groups(cases, files, task.dataset)
            for case, group in zip(cases, groups, strict=True):
                context.heartbeat()
                volume = read_case(case, files.read, context.scratch, with_units=not self._is_first_release)
                self._spacings[digest := volume.digest] = volume.scan.spacing
                np.save(self._file(digest, "voxels"), volume.scan.voxels)
                np.save(self._file(digest, "labels"), volume.labels)
                entries.append(Entry(digest, group, is_healthy=not volume.labels.any()))
                shapes.append(volume.scan.voxels.shape)
                label_sets.append(set(np.unique(volume.labels).tolist()))
        if len({shape[0] for shape in shapes}) > 1:
            raise _invalid("The volumes differ in their number of channels.")
        if not self._is_first_release:
            _check_one_spelling(label_sets)
        self._splits = (split_as_first_release if self._is_first_release else split_volumes)(entries, task.dataset)
        classes = sorted(set().union(*label_sets))
        log.info("%d volumes in %d groups, with the labels %s", len(entries), len(set(groups) - {""}), classes)
        if copies := len(entries) - len(self._spacings):
            log.warning("skipped %d volumes that are copies of others", copies)
        self.findings = Findings(skipped=copies)
        self.offer = DataSchema(
            classes=sorted(map(str, classes)),
            shape=np.median(shapes, axis=0).astype(int).tolist(),
            spacing=np.median(list(self._spacings.values()), axis=0).tolist(),
        )

    def adopt(self, terms: DataSchema) -> None:
        self._terms, self._patch, splits = terms, terms.shape[1:], self._splits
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
        loss: Tensor = self._criterion(logits, labels.long())
        return loss

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> RawScore:
        losses, scores = [], []
        for volume in self._volumes[split]:
            voxels, labels = torch.tensor(volume.voxels)[None], torch.tensor(volume.labels)[None]
            logits = sliding_window_inference(
                voxels, self._patch, local.batch_size or _BATCH, forward, mode="gaussian", sw_device=self._device
            )
            assert isinstance(logits, Tensor)
            slabs = math.ceil(logits.numel() / _SLAB_VALUES)  # the loss makes several copies of what it is given
            parts = zip(logits.chunk(slabs, dim=2), labels.chunk(slabs, dim=2), strict=True)
            losses.append(fmean(self.loss(*part).item() for part in parts))
            by_class = dice_by_class(logits.argmax(dim=1).to(torch.uint8).numpy(), volume.labels)
            if self._is_first_release:  # it scored only the classes that a volume has
                by_class = {label: dice for label, dice in by_class.items() if label in volume.labels}
            scores.append(by_class)
        if self._is_first_release:
            return RawScore(fmean(losses), mean_dice(scores) if any(scores) else 0)
        return RawScore(fmean(losses), mean_dice(scores), counted=sum(map(bool, scores)))

    def _resample(self, digest: str) -> Resampled:
        self._context.heartbeat()
        assert self._terms.spacing
        voxels_file, labels_file = self._file(digest, "voxels"), self._file(digest, "labels")
        voxels, labels = np.load(voxels_file), np.load(labels_file)
        shape = shape_at(self._terms.spacing, labels.shape, self._spacings[digest])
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


def _check_one_spelling(label_sets: list[set[int]]) -> None:
    """Some tools save a mask as 0 and 255, and others as 0 and 1."""
    if {0, 255} in label_sets and {0, 1} in label_sets and not any(each >= {1, 255} for each in label_sets):
        raise _invalid("Some masks hold 0 and 1, and others 0 and 255. If they mark one thing, use one number for it.")


def _invalid(problem: str) -> InputError:
    return InputError("InvalidDataset", problem, nameless=problem)
