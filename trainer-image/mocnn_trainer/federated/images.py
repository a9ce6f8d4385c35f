"""A site's labelled images, prepared into its own scratch space."""

import logging
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from mocnn.api.errors import InputError
from mocnn.api.federation import LocalTraining
from mocnn.datasets.layouts.layout import NOT_FOR_FEDERATIONS
from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.documents.exchange import Call, DataSchema, Findings
from mocnn.documents.preprocessing import Window
from mocnn.problems import SingleLabel
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.site import Participate
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.prepare import prepare
from mocnn_trainer.federated.network import recipe_of
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.federated.site import Forward, RawScore
from mocnn_trainer.losses.single_label import CrossEntropy
from mocnn_trainer.training.data import Batch, Images

log = logging.getLogger(__name__)

_BATCH = 64
_LABEL_SMOOTHING = 0.1
_COUNT_SMOOTHING = 0.5


class SiteImages:
    """It is a SiteDataset for classification."""

    def __init__(self, task: Participate, call: Call, context: Context, device: torch.device) -> None:
        self.task, self._call, self._context, self._device = task, call, context, device
        self._corrects_label_skew = recipe_of(call.network).corrects_label_skew
        self._arrays = DirectoryStore(context.scratch / "arrays")
        self._dataset = self._prepare(call.network.image_size or task.dataset.image_size)
        if self._dataset.multi_label:  # a simulation's dataset is read as a search's is
            raise InputError("InvalidDataset", NOT_FOR_FEDERATIONS)
        for name in self._dataset.skipped_files:
            log.warning("skipped %s", name)
        for note in self._dataset.notes:
            log.warning("note: %s", note)
        self.findings = Findings(skipped=self._dataset.skipped, notes=len(self._dataset.notes))
        if self._dataset.size("train") < 2 or not self._dataset.size("validation"):
            need = "A site needs at least three different images of one class, to train and to validate."
            raise InputError("InvalidDataset", need, nameless=need)
        size = self._dataset.image_size
        self.offer = DataSchema(classes=self._dataset.classes, shape=[3, size, size], window=self._dataset.window)

    def adopt(self, terms: DataSchema) -> None:
        window = terms.window if self.offer.window else None  # images that fill their range need none
        if (terms.shape, window) != (self.offer.shape, self.offer.window):
            self._dataset = self._prepare(terms.shape[-1], window)
        root, digest = self._arrays.root, self._dataset.digest
        places = {name: place for place, name in enumerate(terms.classes)}
        numbers = np.array([places[name] for name in self._dataset.classes])
        pixels = {split: np.load(root / keys.images(digest, split), mmap_mode="r") for split in SPLITS}
        labels = {split: numbers[np.load(root / keys.labels(digest, split))] for split in SPLITS}
        if share := self.task.share:
            for split, rows in deal(labels, share, self._call.seed).items():
                pixels[split], labels[split] = pixels[split][rows], labels[split][rows]
            if share.shuffled:
                np.random.default_rng(self._call.seed).shuffle(labels["train"])
        self._images = {split: Images([pixels[split]], labels[split], self._device) for split in SPLITS}
        counts = self._images["train"].labels.bincount(minlength=len(terms.classes)) + _COUNT_SMOOTHING
        self._log_prior = (counts / counts.sum()).log()

    def size(self, split: Split) -> int:
        return len(self._images[split])

    def steps(self, local: LocalTraining) -> int:
        return self._images["train"].steps(local.batch_size or _BATCH)

    def epoch(self, local: LocalTraining, seed: int, number: int) -> Iterator[Batch]:
        return self._images["train"].shuffled(local.batch_size or _BATCH, local.augmentation, seed=seed, epoch=number)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if not self._corrects_label_skew:
            return CrossEntropy()(logits, labels)
        # Logit adjustment (Menon et al., 2021): the network need not learn which classes are rare at this site.
        return CrossEntropy(_LABEL_SMOOTHING)(logits + self._log_prior, labels)

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> RawScore:
        logits, labels = self.outputs(forward, split, local)
        accuracy = SingleLabel().score(labels.cpu().numpy(), logits.cpu().numpy())
        return RawScore(CrossEntropy()(logits, labels).item(), accuracy)

    def outputs(self, forward: Forward, split: Split, local: LocalTraining) -> tuple[Tensor, Tensor]:
        images = self._images[split]
        batches = images.in_order(2 * (local.batch_size or _BATCH))
        return torch.cat([forward(inputs) for inputs, _ in batches]), images.labels

    def _prepare(self, image_size: int | None, window: Window | None = None) -> Dataset:
        return prepare(
            self.task.dataset.model_copy(update={"image_size": image_size}),
            self._context,
            self._arrays,
            whole=bool(self.task.share),
            fit=self._call.network.fit,
            window=window,
        )
