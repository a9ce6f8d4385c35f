"""Presents the arrays of a well-known dataset as labelled files."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.collection import Collection, Sample
from mocnn.documents.dataset import Split

Part = tuple[NDArray[np.uint8], list[str]]
"""Images and their labels."""


def in_memory(parts: dict[Split, Part], spec: DatasetSpec) -> Collection:
    images = {str(split): part[0] for split, part in parts.items()}

    def read(path: str) -> bytes:
        split, index = path.split("/")
        file = io.BytesIO()
        Image.fromarray(images[split][int(index)]).save(file, "PPM")
        return file.getvalue()

    samples = [
        Sample(f"{split}/{index}", label, split)
        for split, (_, labels) in parts.items()
        for index, label in enumerate(labels)
    ]
    collection = Collection(samples, read, multi_label=bool(spec.multi_label))
    collection.exclude_labels(spec.exclude_labels or [])
    return collection


def digits() -> dict[Split, Part]:
    from sklearn.datasets import load_digits  # slow to import

    data = load_digits()
    return {"train": ((data.images * (255 / 16)).round().astype(np.uint8), [str(label) for label in data.target])}
