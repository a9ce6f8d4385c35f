"""Remembers a source's test images, as scenes are drawn anew whenever photos are added."""

import hashlib
from collections.abc import Iterable

import numpy as np

from mocnn.api.base import digest
from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.workspace import Workspace
from mocnn.images.seen import mark_of
from mocnn.store import Store, keys

_MARK = np.dtype("<u8")


class EarlierTests:
    """These images were held out for testing when these very images were last split, or else when their source was."""

    def __init__(self, spec: DatasetSpec, hashes: Iterable[bytes], store: Store, workspace: Workspace) -> None:
        origins = (hashlib.sha256(b"".join(sorted(hashes))).hexdigest(), spec.layout), None
        self._keys = [keys.test_images(digest(each, spec.source, spec.test_fraction)) for each in origins]
        self._store, self._workspace = store, workspace
        content = next(filter(None, (workspace.with_retries(store.read, key) for key in self._keys)), b"")
        self._marks = set(np.frombuffer(content, _MARK, len(content) // _MARK.itemsize).tolist())

    def __contains__(self, pixel_hash: object) -> bool:
        return isinstance(pixel_hash, bytes) and mark_of(pixel_hash) in self._marks

    def replace(self, hashes: Iterable[bytes]) -> None:
        content = np.array([*map(mark_of, hashes)], _MARK).tobytes()
        for key in self._keys:
            self._workspace.with_retries(self._store.write, key, content)
