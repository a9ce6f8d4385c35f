"""A site's labelled images, prepared into its own scratch space."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocnn.api.federation import LocalTraining
from mocnn.datasets.collection import invalid
from mocnn.documents.dataset import SPLITS, Split
from mocnn.documents.exchange import DataSchema
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.site import Participate
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.prepare import prepare
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.federated.site import Forward
from mocnn_trainer.training.data import Batch, Images

_BATCH = 64


class SiteImages:
    def __init__(self, task: Participate, seed: int, context: Context, device: torch.device) -> None:
        self.task, self._seed, self._context, self._device = task, seed, context, device
        self._arrays = DirectoryStore(context.scratch / "arrays")
        self._dataset = prepare(task.dataset, context, self._arrays, whole=bool(self.task.share))
        if sum(self._dataset.counts["train"]) < 2 or not sum(self._dataset.counts["validation"]):
            raise invalid("A site needs at least three different images of one class, to train and to validate.")
        size = self._dataset.image_size
        self.offer = DataSchema(classes=self._dataset.classes, shape=[3, size, size])

    def adopt(self, terms: DataSchema) -> None:
        if terms.shape != self.offer.shape:
            resized = self.task.dataset.model_copy(update={"image_size": terms.shape[-1]})
            self._dataset = prepare(resized, self._context, self._arrays, whole=bool(self.task.share))
        root, digest = self._arrays.root, self._dataset.digest
        places = {name: place for place, name in enumerate(terms.classes)}
        numbers = np.array([places[name] for name in self._dataset.classes])
        pixels = {split: np.load(root / keys.images(digest, split), mmap_mode="r") for split in SPLITS}
        labels = {split: numbers[np.load(root / keys.labels(digest, split))] for split in SPLITS}
        if share := self.task.share:
            for split, rows in deal(labels, share, self._seed).items():
                pixels[split], labels[split] = pixels[split][rows], labels[split][rows]
            if share.shuffled:
                np.random.default_rng(self._seed).shuffle(labels["train"])
        self._images = {split: Images([pixels[split]], labels[split], self._device) for split in SPLITS}

    def size(self, split: Split) -> int:
        return len(self._images[split])

    def steps(self, local: LocalTraining) -> int:
        return self._images["train"].steps(local.batch_size or _BATCH)

    def epoch(self, local: LocalTraining, seed: int, number: int) -> Iterator[Batch]:
        return self._images["train"].shuffled(local.batch_size or _BATCH, local.augmentation, seed=seed, epoch=number)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels)

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> tuple[float, float]:
        images = self._images[split]
        logits = torch.cat([forward(inputs) for inputs, _ in images.in_order(2 * (local.batch_size or _BATCH))])
        return self.loss(logits, images.labels).item(), (logits.argmax(dim=1) == images.labels).double().mean().item()
