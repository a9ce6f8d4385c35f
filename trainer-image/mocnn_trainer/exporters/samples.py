"""Prepared images as a deployed model meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from mocnn.documents.dataset import Dataset, Split
from mocnn.images.square import to_square
from mocnn.problems import Targets
from mocnn.scores.calibration import Logits
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.context import Context
from mocnn_trainer.training.data import Rows, load_labels, load_pixels

_BATCH = 32


@dataclass(frozen=True)
class SplitSamples:
    """These are rows of one split, resized to a model's input just as `mocnn predict` resizes."""

    split: Split
    pixels: NDArray[np.uint8]
    split_labels: Targets
    rows: Rows
    size: int
    context: Context

    @classmethod
    def load(cls, dataset: Dataset, split: Split, size: int, context: Context) -> Self:
        pixels, labels = load_pixels(dataset.digest, split, context), load_labels(dataset.digest, split, context)
        return cls(split, pixels, labels, np.arange(len(labels)), size, context)

    @property
    def labels(self) -> Targets:
        return self.split_labels[self.rows]

    def only(self, rows: Rows) -> Self:
        return replace(self, rows=rows)

    def drawn(self, most: int | None = None) -> Self:
        """They come in a random order that is the same each time."""
        return self.only(np.random.default_rng(0).permutation(self.rows)[:most])

    def squares(self) -> NDArray[np.uint8]:
        images = (Image.fromarray(self.pixels[row]) for row in self.rows)
        return np.stack([np.asarray(to_square(image, self.size, "stretch")) for image in images])

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({"pixels": self.squares(), "labels": self.labels})

    def batches(self) -> Iterator[NDArray[np.float32]]:
        for start in range(0, len(self.rows), _BATCH):
            self.context.heartbeat()
            squares = self.only(self.rows[start : start + _BATCH]).squares()
            yield np.ascontiguousarray(squares.transpose(0, 3, 1, 2), np.float32) / np.float32(255)

    def logits(self, onnx_file: bytes) -> Logits:
        """They come from ONNX Runtime, so that each figure is that of the very file that gets deployed."""
        runtime = open_runtime(onnx_file)
        return np.concatenate([runtime.run(None, {"images": batch})[0] for batch in self.batches()])
