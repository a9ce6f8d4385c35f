"""Stores examples of what a model should not take for any of its classes."""

import io
import math
from typing import Any

import numpy as np

from mocnn.api.dataset import Layout
from mocnn.datasets.collection import Collection, Sample, invalid
from mocnn.datasets.decoding import usable
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.sources.files import Files
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import Dataset
from mocnn.documents.files import Checksum, StoredFile
from mocnn.images import preprocess
from mocnn.store import Store, keys

MOST_UNKNOWN = 500


def collect_unknown(files: Files[Any], source: str, exclude: list[str] | None) -> Collection:
    """Of too many, it takes some from all over the source."""
    images = Contents(files, Layout(exclude=exclude), whole=False, is_private=False).images
    if not images:
        raise invalid(f"dataset.unknown: {source} holds no images. Name a folder that does.")
    return Collection(
        [Sample(path, "") for path in sorted(images)[:: math.ceil(len(images) / MOST_UNKNOWN)]], files.read
    )


def add_unknown(unknown: Collection, dataset: Dataset, workspace: Workspace, store: Store) -> None:
    """They are no part of the dataset's digest, as no training sees them."""
    preprocessing, array = dataset.preprocessing(), io.BytesIO()
    squares = [square for _, square in usable(unknown, lambda content: preprocess(content, preprocessing), workspace)]
    np.save(array, np.stack(squares))
    checksum = Checksum.of(array.getvalue())
    dataset.unknown = StoredFile(key=keys.unknown(dataset.digest, checksum.sha256), checksum=checksum)
    workspace.with_retries(store.write, dataset.unknown.key, array.getvalue())
    unknown.note("{} files of dataset.unknown are unusable", unknown.skipped)
    dataset.notes += unknown.notes
