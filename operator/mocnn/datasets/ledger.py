"""A dataset's ledger: some 60 bytes of each image, by which a later search knows what was trained on."""

import hashlib
import io
import zlib
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mocnn.datasets.collection import Sample
from mocnn.datasets.workspace import Workspace
from mocnn.documents.files import Checksum, StoredFile
from mocnn.images.seen import mark_of
from mocnn.store import Store, keys
from mocnn.store.models import read_whole

Ledger = NDArray[np.void]
"""Its entries follow the roles' order, and within a role the order of that role's array."""


class Role(IntEnum):
    """What an image is to a dataset. The first three are its splits."""

    TRAIN, VALIDATION, TEST, UNLABELLED = range(4)
    GONE = 4
    """It is no longer among the labelled images, but an ancestor trained on it."""


def entries(hashes: Sequence[bytes], samples: Sequence[Sample], signatures: NDArray[np.float32]) -> Ledger:
    """Their roles, strata and units are yet to be filled in."""
    fields = [("mark", "<u8"), ("name", "<u8"), ("labels", "<u4"), ("role", "u1"), ("stratum", "<i4"), ("unit", "<i8")]
    found = np.zeros(len(hashes), [*fields, ("signature", "<f2", signatures.shape[1:])])
    found["mark"], found["signature"] = list(map(mark_of, hashes)), signatures
    found["name"] = [mark_of(hashlib.sha256(ascii(sample.path).encode()).digest()) for sample in samples]
    found["labels"] = [zlib.crc32(ascii(sample.label).encode()) for sample in samples]  # enough to tell a change
    return found


def write_ledger(ledger: Ledger, store: Store, workspace: Workspace) -> StoredFile:
    np.save(array := io.BytesIO(), ledger)
    checksum = Checksum.of(array.getvalue())
    workspace.with_retries(store.write, keys.ledger(checksum.sha256), array.getvalue())
    return StoredFile(key=keys.ledger(checksum.sha256), checksum=checksum)


def read_ledger(file: StoredFile | None, store: Store, workspace: Workspace) -> Ledger | None:
    """None if it is damaged or missing, as it is for a dataset of an earlier release."""
    content = workspace.with_retries(read_whole, file, store) if file else None
    return np.load(io.BytesIO(content)) if content else None


def marks_in(ledger: Ledger, *roles: Role) -> NDArray[np.uint64]:
    return ledger["mark"][np.isin(ledger["role"], roles)]
