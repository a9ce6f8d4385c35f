"""The step of publishing that teaches a model to say "none of these", within a budget of FLOPs."""

from dataclasses import replace

import numpy as np
import torch

from mocnn.documents import cards
from mocnn.documents.cards import Known
from mocnn.documents.dataset import Dataset
from mocnn.families.pretrained import Pretrained, Variant
from mocnn.scores.strangeness import FEWEST_FOR_THRESHOLD, Floats
from mocnn.store import keys
from mocnn.tasks.publish import Publish
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.anatomy import Anatomy
from mocnn_trainer.exporters.known import Judge
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.exporters.reader import Reader, Reading
from mocnn_trainer.exporters.samples import SplitSamples
from mocnn_trainer.training.weights import load_features
from mocnn_trainer.transfer.features import FeatureCache

_FLOPS = 1e11
"""For each of the training, the held-out and the unknown images, unless that leaves too few."""
_FEWEST, _MOST = 39, 1000
_MOST_STORED = 5000


class KnownStep:
    """Its reader also serves the test split."""

    def __init__(self, task: Publish, dataset: Dataset, export: Export, context: Context) -> None:
        self._task, self._dataset, self._export, self._context = task, dataset, export, context
        self._affordable = int(np.clip(_FLOPS // task.network.flops, _FEWEST, _MOST))
        anatomy = Anatomy(export.graph)
        is_costly = self._affordable < min(_MOST / 2, dataset.size("train"))
        self._stored = self._stored_features() if is_costly and anatomy.head else None
        self._features = anatomy.features if self._stored is None else anatomy.features[-1:]
        self.reader = Reader(anatomy, self._features)

    def add_file(
        self, training: SplitSamples, validation: SplitSamples, held_out: SplitSamples, test: Reading
    ) -> Known | None:
        """The test split is only scored. Returns None if the graph shows no features."""
        if not self._features:
            return None
        is_held_out = len(held_out.rows) >= FEWEST_FOR_THRESHOLD
        setting = self._read(held_out if is_held_out else validation)
        if self._stored is None:
            fitting = self._read(training)
            features, labels = fitting.features, fitting.samples.labels
        else:
            some = training.drawn(_MOST_STORED)
            features, labels = self._stored[some.rows], some.labels
        unknown = self._unknown(like=validation)
        judge = Judge(features, labels, setting, unknown)
        self._export.files[cards.KNOWN_ONNX] = judge.file(self.reader, self._dataset.preprocessing(training.size))
        return Known(
            fitted_on=len(labels),
            unknown_images=len(unknown.logits) if unknown else 0,
            threshold_images=len(setting.logits),
            held_out=is_held_out or len(held_out.rows) == len(validation.rows),
            test_passed=float(np.mean(judge.strangeness(test) <= 1)),
        )

    def _read(self, samples: SplitSamples) -> Reading:
        return self.reader.read(samples.drawn(self._affordable))

    def _unknown(self, like: SplitSamples) -> Reading | None:
        if not (file := self._task.unknown):
            return None
        path = self._context.fetch_whole(file.key, file.checksum.matches, voucher=keys.dataset(self._dataset.digest))
        pixels = np.load(path, mmap_mode="r")
        return self.reader.read(replace(like, pixels=pixels, rows=np.arange(len(pixels))).drawn(self._affordable))

    def _stored_features(self) -> Floats | None:
        """Returns a teacher's or a frozen network's last features, of the training images first."""
        shape, network, found = self._task.shape, self._task.network, None
        if network.can_teach and network.weights:
            found = load_features(network.weights, self._context)
        elif (
            shape.family == Pretrained.name
            and shape.asset
            and not (variant := Variant.of(shape.architecture)).fine_tune
        ):
            found = FeatureCache(variant, shape.asset, self._dataset, self._context).load()
        return None if found is None else found.to("cpu", torch.float32).numpy()
