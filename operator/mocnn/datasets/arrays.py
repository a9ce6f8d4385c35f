"""Writes decoded pixels as the npy files of a dataset, in an order that follows their content."""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.collection import Sample
from mocnn.datasets.listing import Listed, write_listing
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.store import Store, keys

_CHUNK = 64


def store_arrays(
    pixels: BinaryIO,
    size: int,
    classes: list[str],
    samples: list[Sample],
    hashes: list[bytes],
    splits: list[Split],
    workspace: Workspace,
    store: Store,
) -> Dataset:
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.array([numbers[sample.label] for sample in samples], dtype=np.int64)
    rows: dict[Split, list[int]] = {split: [] for split in SPLITS}
    for row in sorted(range(len(samples)), key=lambda row: (hashes[row], samples[row].label)):
        rows[splits[row]].append(row)

    digest, file = _digest(classes, rows, hashes, labels), workspace.scratch / "array.npy"
    moments = {}
    for split in SPLITS:
        moments[split] = _write_images(file, pixels, rows[split], size, workspace)
        workspace.with_retries(store.upload, keys.images(digest, split), file)
        np.save(file, labels[rows[split]])
        workspace.with_retries(store.upload, keys.labels(digest, split), file)
    counts = {split: np.bincount(labels[rows[split]], minlength=len(classes)).tolist() for split in SPLITS}
    mean, std = moments["train"]
    files = [Listed(samples[row].path, samples[row].label, split) for split in SPLITS for row in rows[split]]
    listing = workspace.with_retries(write_listing, store, digest, files)
    return Dataset(digest=digest, listing=listing, classes=classes, image_size=size, counts=counts, mean=mean, std=std)


def _digest(classes: list[str], rows: dict[Split, list[int]], hashes: list[bytes], labels: NDArray[np.int64]) -> str:
    digest = hashlib.sha256("\0".join(classes).encode())
    for split in SPLITS:
        digest.update(f"\0{split}\0{len(rows[split])}\0".encode())
        digest.update(b"".join(hashes[row] for row in rows[split]))
        digest.update(labels[rows[split]].astype("<i8").tobytes())
    return digest.hexdigest()[:32]


def _write_images(
    path: Path, pixels: BinaryIO, rows: list[int], size: int, workspace: Workspace
) -> tuple[list[float], list[float]]:
    """Copies the rows into an npy file, and returns each channel's mean and deviation."""
    length = size * size * 3
    histogram = np.zeros((3, 256))
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(rows), size, size, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(rows), _CHUNK):
            workspace.heartbeat()
            chunk = b"".join(os.pread(pixels.fileno(), length, row * length) for row in rows[start : start + _CHUNK])
            file.write(chunk)
            histogram += [
                np.bincount(channel, minlength=256) for channel in np.frombuffer(chunk, np.uint8).reshape(-1, 3).T
            ]
    shares, levels = histogram / max(1, histogram[0].sum()), np.linspace(0, 1, 256)
    mean = shares @ levels
    deviation = np.sqrt(np.maximum(shares @ levels**2 - mean**2, 1e-4))
    return mean.round(6).tolist(), deviation.round(6).tolist()
