"""Well-known datasets, by name."""

import io
import os
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.api.errors import MocnnError
from mocnn.datasets.collection import Collection, Sample
from mocnn.documents.dataset import Split

_TORCHVISION = {"cifar10": "CIFAR10", "cifar100": "CIFAR100", "fashion-mnist": "FashionMNIST"}

Part = tuple[NDArray[np.uint8], list[str]]


def load_builtin(name: str, scratch: Path) -> Collection:
    parts = _digits() if name == "digits" else _download(name, scratch)

    def read(path: str) -> bytes:
        split, index = path.split("/")
        file = io.BytesIO()
        Image.fromarray(parts[split][0][int(index)]).save(file, "PPM")  # type: ignore[index]
        return file.getvalue()

    samples = [
        Sample(f"{split}/{index}", label, split)
        for split, (_, labels) in parts.items()
        for index, label in enumerate(labels)
    ]
    return Collection(samples, read)


def _digits() -> dict[Split, Part]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return {"train": ((digits.images * (255 / 16)).round().astype(np.uint8), [str(label) for label in digits.target])}


def _download(name: str, scratch: Path) -> dict[Split, Part]:
    from torchvision import datasets

    kind = getattr(datasets, _TORCHVISION[name])
    if mirror := os.environ.get("MOCNN_DATASET_MIRROR", "").rstrip("/"):
        kind.mirrors, kind.url = [f"{mirror}/"], f"{mirror}/{getattr(kind, 'filename', '')}"

    def part(*, train: bool) -> Part:
        data = kind(scratch, train=train, download=True)
        return np.asarray(data.data), [data.classes[int(target)] for target in data.targets]

    try:
        with redirect_stderr(io.StringIO()):  # a progress bar
            return {"train": part(train=True), "test": part(train=False)}
    except (OSError, RuntimeError) as error:
        raise MocnnError(
            "DownloadFailed",
            f"Could not download {name}. Without internet access, set MOCNN_DATASET_MIRROR to a URL that holds its "
            f"files. {' '.join(str(error).split())[:300]}",
        ) from None
