"""Remembers a source's test images, as scenes are drawn anew whenever photos are added."""

from collections.abc import Iterable

import numpy as np

from mocnn.api.base import digest
from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.workspace import Workspace
from mocnn.images.seen import mark_of
from mocnn.store import Store, keys

_MARK = np.dtype("<u8")


class EarlierTests:
    """These are the images that the last preparation of one source, by the same settings, held out for testing."""

    def __init__(self, spec: DatasetSpec, store: Store, workspace: Workspace) -> None:
        self._key = keys.test_images(digest(spec.source, spec.layout, spec.test_fraction))
        self._store, self._workspace = store, workspace
        content = workspace.with_retries(store.read, self._key) or b""
        self._marks = set(np.frombuffer(content, _MARK, len(content) // _MARK.itemsize).tolist())

    def __contains__(self, pixel_hash: object) -> bool:
        return isinstance(pixel_hash, bytes) and mark_of(pixel_hash) in self._marks

    def replace(self, hashes: Iterable[bytes]) -> None:
        self._workspace.with_retries(self._store.write, self._key, np.array([*map(mark_of, hashes)], _MARK).tobytes())
