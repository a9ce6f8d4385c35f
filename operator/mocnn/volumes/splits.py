"""Splits a site's volumes, so that a patient stays on one side and every split has healthy and labelled scans."""

from collections.abc import Sequence
from typing import NamedTuple

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.datasets.collection import Sample
from mocnn.datasets.related.graph import sharing
from mocnn.datasets.split import assign_splits
from mocnn.documents.dataset import SPLITS, Split

_HASH_BYTES = 16


class VolumeEntry(NamedTuple):
    """An entry holds what the split needs to know of one volume."""

    digest: str
    group: str
    is_healthy: bool


def split_volumes(entries: Sequence[VolumeEntry], spec: DatasetSpec) -> dict[Split, list[str]]:
    """Returns the digests in each split."""
    hashes = [bytes.fromhex(each.digest)[:_HASH_BYTES] for each in entries]
    by_kind = [Sample(each.digest, "healthy" if each.is_healthy else "labelled", group=each.group) for each in entries]
    same_patient = list(sharing([each.group for each in entries]))
    # There may be too few of each kind to go round, and still enough of both together.
    for samples in (by_kind, [sample._replace(label="any") for sample in by_kind]):
        assigned = set(
            zip(assign_splits(samples, hashes, spec.fractions, same_patient, whole=False), entries, strict=True)
        )
        splits = {split: sorted({each.digest for given, each in assigned if given == split}) for split in SPLITS}
        if all(splits.values()):
            return splits
    need = "A site needs at least three different volumes, of three patients if it has groups: one for each split."
    raise InputError("InvalidDataset", need, nameless=need)
