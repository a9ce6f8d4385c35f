"""Prepared images as a deployed model meets them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from PIL import Image

from mocnn.documents.dataset import Dataset, Split
from mocnn.images.batches import images_at_once
from mocnn.images.square import as_images, to_square
from mocnn.problems import Targets
from mocnn.scores.calibration import Logits
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.context import Context
from mocnn_trainer.training.data import Rows, load_labels, load_pixels

_BATCHES_PER_CORE = 8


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

    def images(self) -> NDArray[np.float32]:
        return as_images(self.squares())

    def outputs(self, onnx_file: bytes, names: list[str]) -> Iterator[list[NDArray[Any]]]:
        """Yields them for a few images at a time. Each core takes its own, and cores may be lent at any moment."""
        runtime, size = open_runtime(onnx_file, threads=1), images_at_once(self.size)
        batches = (self.only(self.rows[start : start + size]) for start in range(0, len(self.rows), size))
        while some := list(islice(batches, _BATCHES_PER_CORE * torch.get_num_threads())):
            self.context.heartbeat()
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                yield from pool.map(lambda batch: runtime.run(names, {"images": batch.images()}), some)

    def logits(self, onnx_file: bytes) -> Logits:
        """They come from ONNX Runtime, so that each figure is that of the very file that gets deployed."""
        return np.concatenate([logits for (logits,) in self.outputs(onnx_file, ["logits"])])
