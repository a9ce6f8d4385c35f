"""Makes one image, with all their classes, of the copies of a file that lie in several class folders."""

import hashlib
from collections import defaultdict

from mocnn.datasets.collection import Collection, Sample
from mocnn.images import UnusableImageError


def merge_copies(collection: Collection) -> None:
    """One copy stays in each split, so that a leak between splits is still found and named."""
    copies: dict[bytes | str, list[Sample]] = defaultdict(list)
    for sample in collection.samples:
        copies[_identity(collection, sample.path)].append(sample)
    collection.samples, merged = [], list[str]()
    for same in map(sorted, copies.values()):
        labels = {label for sample in same for label in sample.labels}
        kept = {sample.split: sample for sample in reversed(same)}.values()
        collection.samples += (sample.with_labels(labels) for sample in kept)
        merged += (sample.path for sample in same if sample not in kept)
    collection.note("{} files are copies of others, and only added their classes to those", merged)


def _identity(collection: Collection, path: str) -> bytes | str:
    try:
        content = collection.read(path)
    except UnusableImageError:  # decoding will name it
        return path
    return hashlib.sha256(content).digest() if content else path
