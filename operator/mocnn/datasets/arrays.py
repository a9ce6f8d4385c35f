"""Writes decoded pixels as the npy files of a dataset, in an order that follows their content."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.related.relate import Relations
from mocnn.datasets.scratch import Squares
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.documents.files import Checksum
from mocnn.documents.preprocessing import Fit, Window
from mocnn.images.seen import mark_of
from mocnn.store import Store, keys

_CHUNK = 64


@dataclass
class Arrangement:
    """Which of the decoded images make each split's array, and in which order."""

    samples: Sequence[Sample]
    hashes: Sequence[bytes]
    relations: Relations
    rows: dict[Split, list[int]]
    multi_label: bool

    @classmethod
    def of(
        cls, collection: Collection, hashes: Sequence[bytes], relations: Relations, splits: dict[int, Split]
    ) -> "Arrangement":
        samples = collection.samples
        rows: dict[Split, list[int]] = {split: [] for split in SPLITS}
        for row in sorted(splits, key=lambda row: hashes[row] + samples[row].label.encode()):
            rows[splits[row]].append(row)
        return cls(samples, hashes, relations, rows, collection.multi_label)

    def labels(self, split: Split, classes: list[str]) -> NDArray[np.integer]:
        """Each image's class by its number or, if it may have several, a row of 0 and 1."""
        numbers = {name: number for number, name in enumerate(classes)}
        samples = [self.samples[row] for row in self.rows[split]]
        if not self.multi_label:
            return np.array([numbers[sample.label] for sample in samples], "<i8")
        marks = np.zeros((len(samples), len(classes)), np.uint8)
        for row, sample in zip(marks, samples, strict=True):
            row[[numbers[label] for label in sample.labels]] = 1
        return marks


class Unlabelled(NamedTuple):
    """The decoded images that have no labels, and the rows of those that are used."""

    squares: Squares
    hashes: Sequence[bytes]
    rows: list[int]


def store_arrays(
    arrangement: Arrangement,
    classes: list[str],
    squares: Squares,
    workspace: Workspace,
    store: Store,
    *,
    fit: Fit,
    window: Window | None = None,
    unlabelled: Unlabelled | None = None,
) -> Dataset:
    rows, multi_label = arrangement.rows, arrangement.multi_label
    labels = {split: arrangement.labels(split, classes) for split in SPLITS}
    identities = {split: _identities(arrangement, rows[split]) for split in SPLITS}

    content = hashlib.sha256("\0".join(classes).encode())
    for split in SPLITS:
        content.update(f"\0{split}\0{len(rows[split])}\0".encode())
        content.update(b"".join(arrangement.hashes[row] for row in rows[split]))
        content.update(labels[split].tobytes())
    units, scenes = identities["validation"]["unit"], identities["validation"]["scene"]
    if (units != scenes).any():  # groups decide which validation images a pick trains on
        content.update(units.tobytes())
    content.update(f"\0{squares.size}\0{fit}\0{window}".encode())
    content.update(b"".join(unlabelled.hashes[row] for row in unlabelled.rows) if unlabelled else b"")
    content.update(b"\0multi-label" if multi_label else b"")
    digest = content.hexdigest()[:32]

    file, moments, checksums = workspace.scratch / "array.npy", {}, {}

    def upload(key: str) -> None:
        checksums[basename(key)] = Checksum.of_file(file)
        workspace.with_retries(store.upload, key, file)

    for split in SPLITS:
        moments[split] = _write_images(file, squares, rows[split], workspace)
        upload(keys.images(digest, split))
        np.save(file, labels[split])
        upload(keys.labels(digest, split))
        np.save(file, identities[split])
        upload(keys.identities(digest, split))
    if unlabelled and unlabelled.rows:
        _write_images(file, unlabelled.squares, unlabelled.rows, workspace)
        upload(keys.unlabelled(digest))
    counts = {
        split: (each.sum(axis=0) if multi_label else np.bincount(each, minlength=len(classes))).tolist()
        for split, each in labels.items()
    }
    mean, std = moments["train"]
    return Dataset(
        digest=digest,
        classes=classes,
        image_size=squares.size,
        fit=fit,
        window=window,
        counts=counts,
        multi_label=multi_label,
        sizes={split: len(rows[split]) for split in SPLITS} if multi_label else None,
        unlabelled=len(unlabelled.rows) if unlabelled else 0,
        mean=mean,
        std=std,
        checksums=checksums,
        scenes={split: len(np.unique(identities[split]["scene"])) for split in SPLITS},
    )


def _identities(arrangement: Arrangement, rows: list[int]) -> NDArray[np.void]:
    identities = np.empty(len(rows), [("mark", "<u8"), ("scene", "<i8"), ("unit", "<i8")])
    identities["mark"] = [mark_of(arrangement.hashes[row]) for row in rows]
    identities["scene"] = _by_first_row(arrangement.relations.scenes[rows])
    identities["unit"] = _by_first_row(arrangement.relations.units[rows])
    return identities


def _by_first_row(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Numbers each set by its first row, so that the same images give the same file."""
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts[places]


def _write_images(
    path: Path, squares: Squares, rows: list[int], workspace: Workspace
) -> tuple[list[float], list[float]]:
    """Copies the rows into an npy file, and returns each channel's mean and deviation."""
    size, histogram = squares.size, np.zeros((3, 256))
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(rows), size, size, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(rows), _CHUNK):
            workspace.heartbeat()
            chunk = rows[start : start + _CHUNK]
            file.write(pixels := squares.read(chunk))
            histogram += np.reshape(Image.frombytes("RGB", (size, size * len(chunk)), pixels).histogram(), (3, 256))
    shares, levels = histogram / max(1, histogram[0].sum()), np.linspace(0, 1, 256)
    mean = shares @ levels
    deviation = np.sqrt(np.maximum(shares @ levels**2 - mean**2, 1e-4))
    return mean.round(6).tolist(), deviation.round(6).tolist()
