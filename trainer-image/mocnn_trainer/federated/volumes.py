"""A site's labelled volumes: trained on in patches, and scored whole."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from monai.inferers.utils import sliding_window_inference
from monai.losses.dice import DiceCELoss
from monai.metrics.meandice import compute_dice
from monai.transforms.croppad.array import SpatialPad
from monai.transforms.intensity.array import NormalizeIntensity
from monai.transforms.spatial.array import Resize
from numpy.typing import NDArray
from torch import Tensor

from mocnn.api.federation import LocalTraining
from mocnn.datasets.collection import invalid
from mocnn.datasets.files import open_files
from mocnn.documents.dataset import Split
from mocnn.documents.exchange import Call, DataSchema, Findings
from mocnn.tasks.site import Participate
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.volumes import MAX_LABEL, MAX_VOXELS, read_volumes
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.federated.site import Forward
from mocnn_trainer.training.data import Batch

log = logging.getLogger(__name__)

_BATCH = 2
_CENTRES = 1000
_SLAB_VALUES = 2**25


class Case(NamedTuple):
    voxels: NDArray[np.float32]
    labels: NDArray[np.uint8]
    """Both are memory maps, with channels first."""
    foreground: NDArray[np.int64]
    """A sample of its voxels' positions."""


class SiteVolumes:
    def __init__(self, task: Participate, call: Call, context: Context, device: torch.device) -> None:
        self._task, self._seed, self._context, self._device = task, call.seed, context, device
        self.findings = Findings()
        self._spacings: dict[str, tuple[float, ...]] = {}
        """By digest, so that a copy counts once and the split follows the content."""
        shapes, classes = [], set()
        with ExitStack() as stack:
            for volume in read_volumes(open_files(task.dataset, context, stack), context.scratch):
                context.heartbeat()
                self._spacings[digest := volume.digest] = volume.spacing
                np.save(self._file(digest, "voxels"), volume.voxels)
                np.save(self._file(digest, "labels"), volume.labels[None])
                shapes.append(volume.voxels.shape)
                classes.update(np.unique(volume.labels).tolist())
        if len({shape[0] for shape in shapes}) > 1:
            raise invalid("The volumes differ in their number of channels.")
        if len(self._spacings) < 3:
            raise invalid("A site needs at least three different volumes, to train, validate and test.")
        log.info("%d volumes, with the labels %s", len(self._spacings), sorted(classes))
        self.offer = DataSchema(
            classes=sorted(map(str, classes)),
            shape=np.median(shapes, axis=0).astype(int).tolist(),
            spacing=np.median(list(self._spacings.values()), axis=0).tolist(),
        )
        self._criterion = DiceCELoss(to_onehot_y=True, softmax=True)

    def adopt(self, terms: DataSchema) -> None:
        self._terms, self._patch, spec = terms, terms.shape[1:], self._task.dataset
        digests = sorted(self._spacings)
        test = max(1, round(len(digests) * spec.test_fraction))
        held = test + max(1, round((len(digests) - test) * spec.validation_fraction))
        splits: dict[Split, list[str]] = {
            "test": digests[:test],
            "validation": digests[test:held],
            "train": digests[held:],
        }
        if share := self._task.share:
            rows = deal({split: np.zeros(len(each), np.int64) for split, each in splits.items()}, share, self._seed)
            splits = {split: [each[row] for row in rows[split]] for split, each in splits.items()}
        self._cases = {split: list(map(self._resample, each)) for split, each in splits.items()}

    def size(self, split: Split) -> int:
        return len(self._cases[split])

    def steps(self, local: LocalTraining) -> int:
        return -(-self.size("train") // (local.batch_size or _BATCH))

    def epoch(self, local: LocalTraining, seed: int, number: int) -> Iterator[Batch]:
        rng = np.random.default_rng([seed, number])
        for rows in np.array_split(rng.permutation(self.size("train")), self.steps(local)):
            patches = [self._patch_of(self._cases["train"][row], rng) for row in rows]
            voxels, labels = (torch.from_numpy(np.stack(each)).to(self._device) for each in zip(*patches, strict=True))
            yield voxels, labels

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        loss: Tensor = self._criterion(logits, labels.long())
        return loss

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> tuple[float, float]:
        losses, dice, classes = [], [], len(self._terms.classes)
        for case in self._cases[split]:
            voxels, labels = torch.tensor(case.voxels)[None], torch.tensor(case.labels)[None]
            logits = sliding_window_inference(
                voxels, self._patch, local.batch_size or _BATCH, forward, mode="gaussian", sw_device=self._device
            )
            assert isinstance(logits, Tensor)
            slabs = -(-logits.numel() // _SLAB_VALUES)  # the loss makes several copies of what it is given
            parts = zip(logits.chunk(slabs, dim=2), labels.chunk(slabs, dim=2), strict=True)
            losses.append(fmean(self.loss(*part).item() for part in parts))
            found = logits.argmax(dim=1, keepdim=True)
            by_class = compute_dice(found, labels, include_background=False, num_classes=classes)
            dice.append(by_class.nanmean())  # NaN for a class that the volume lacks
        return fmean(losses), torch.stack(dice).nanmean().nan_to_num().item()

    def _resample(self, digest: str) -> Case:
        self._context.heartbeat()
        voxels, labels = (torch.from_numpy(np.load(self._file(digest, part))) for part in ("voxels", "labels"))
        shape = np.multiply(voxels.shape[1:], self._spacings[digest]) / np.array(self._terms.spacing)
        if shape.prod() > MAX_VOXELS:
            raise invalid(
                f"A volume with the spacing {self._spacings[digest]} would have over {MAX_VOXELS:,} voxels at the "
                f"sites' usual {self._terms.spacing}. Check its header's units."
            )
        resize, pad = Resize(np.maximum(1, shape.round()).astype(int).tolist()), SpatialPad(self._patch)
        voxels = pad(torch.as_tensor(NormalizeIntensity(channel_wise=True)(resize(voxels, mode="trilinear"))))
        places = np.zeros(MAX_LABEL + 1, np.uint8)
        places[list(map(int, self._terms.classes))] = range(len(self._terms.classes))
        marks = places[pad(resize(labels, mode="nearest-exact")).numpy().astype(np.uint8)]
        foreground = np.argwhere(marks[0])
        np.save(self._file(digest, "voxels"), voxels.numpy())
        np.save(self._file(digest, "labels"), marks)
        maps = (np.load(self._file(digest, part), mmap_mode="r") for part in ("voxels", "labels"))
        return Case(next(maps), next(maps), foreground[:: max(1, len(foreground) // _CENTRES)].copy())

    def _patch_of(self, case: Case, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Half are centred on foreground, which in a large volume a random patch would seldom meet."""
        patch = np.array(self._patch)
        room = case.labels.shape[1:] - patch
        corner = rng.integers(room + 1)
        if len(case.foreground) and rng.random() < 0.5:
            corner = (rng.choice(case.foreground) - patch // 2).clip(0, room)
        window = (slice(None), *map(slice, corner, corner + patch))
        shuffled = self._task.share and self._task.share.shuffled
        return case.voxels[window], rng.permuted(case.labels[window]) if shuffled else case.labels[window]

    def _file(self, digest: str, part: str) -> Path:
        return self._context.scratch / f"{digest}-{part}.npy"
