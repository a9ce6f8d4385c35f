"""The name, class and split of each file of a prepared dataset, as a table beside its arrays."""

import csv
import hashlib
import io
from collections.abc import Iterable
from typing import NamedTuple

from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import Dataset, Split
from mocnn.store import Store, keys


class Listed(NamedTuple):
    """One file. Those of a split are listed in the order of its array."""

    file: str
    label: str
    """Several have bars between them."""
    split: str
    """A split, or why the file is in none."""


def write_listing(store: Store, dataset_digest: str, files: Iterable[Listed], workspace: Workspace) -> str:
    """Returns the listing's digest. The same arrays may come from files of other names, so each listing has its own."""
    path = workspace.scratch / "files.csv"
    with path.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text).writerows(files)
    with path.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()[:16]
    workspace.with_retries(store.upload, keys.listing(dataset_digest, digest), path)
    return digest


def read_listing(store: Store, dataset: Dataset) -> list[Listed] | None:
    """None if the arrays were pruned, or if release 0.1.0 began the search."""
    content = store.read(keys.listing(dataset.digest, dataset.listing)) if dataset.listing else None
    if content is None:
        return None
    return [Listed(*row) for row in csv.reader(io.StringIO(content.decode(), newline=""))]


def file_names(store: Store, dataset: Dataset, split: Split) -> list[str] | None:
    """The file that each row of a split's array came from."""
    listing = read_listing(store, dataset)
    return None if listing is None else [each.file for each in listing if each.split == split]
