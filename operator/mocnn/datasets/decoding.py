"""Decodes every file of a collection, and keeps count of those that can't be."""

import hashlib
import logging
import math
import os
import statistics
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO

from mocnn.datasets.collection import Collection, Sample, invalid, some
from mocnn.datasets.workspace import Workspace
from mocnn.documents.preprocessing import Preprocessing
from mocnn.images import UnusableImageError, preprocess, size_of

log = logging.getLogger(__name__)

DEFAULT_SIZE = 64
MAX_SKIPPED_SHARE = 0.01
SKIPPED_KEPT = 1000
_CHUNK = 32


def own_size(collection: Collection, workspace: Workspace) -> int:
    shared = None
    for sample in collection.samples:
        workspace.heartbeat()
        with suppress(UnusableImageError):
            size = size_of(collection.read(sample.path))
            if size[1] > DEFAULT_SIZE or size != (shared := shared or size):
                return DEFAULT_SIZE
    return shared[1] if shared else DEFAULT_SIZE


def typical_size(collection: Collection, largest: int, workspace: Workspace) -> int:
    sides = []
    for sample in collection.samples[:: math.ceil(len(collection.samples) / 500)]:
        workspace.heartbeat()
        with suppress(UnusableImageError):
            sides.append(size_of(collection.read(sample.path))[1])
    return min(largest, statistics.median_low(sides or [largest]))


def decode_all(
    collection: Collection, preprocessing: Preprocessing, pixels: BinaryIO, workspace: Workspace
) -> tuple[list[Sample], list[bytes]]:
    """Writes each usable image to `pixels`, and returns those samples with their hashes."""
    total = len(collection.samples) + len(collection.skipped)
    usable, hashes = [], []
    for count, (sample, image) in enumerate(_decoded(collection, preprocessing), start=1):
        workspace.heartbeat()
        if isinstance(image, str):
            collection.skipped.append(f"{sample.path}: {image}")
            if len(collection.skipped) >= SKIPPED_KEPT:
                check_skipped(collection, total)
        else:
            pixels.write(image)
            usable.append(sample)
            hashes.append(hashlib.sha256(image).digest()[:16])
        if count % 10_000 == 0:
            log.info("decoded %d of %d images", count, total)
    pixels.flush()
    check_skipped(collection, total)
    return usable, hashes


def check_skipped(collection: Collection, total: int) -> None:
    if len(collection.skipped) > MAX_SKIPPED_SHARE * total:
        raise invalid(
            f"At least {len(collection.skipped):,} of {total:,} images are unusable, which is over "
            f"{MAX_SKIPPED_SHARE:.0%}. Repair or remove them: {some(collection.skipped, 20)}."
        )


def _decoded(collection: Collection, preprocessing: Preprocessing) -> Iterator[tuple[Sample, bytes | str]]:
    """Each sample with its pixels, or with what is wrong with it. Threads do: decoders release the GIL."""

    def one(sample: Sample) -> tuple[Sample, bytes | str]:
        try:
            return sample, preprocess(collection.read(sample.path), preprocessing).tobytes()
        except UnusableImageError as error:
            return sample, str(error)

    threads = max(2, int(os.environ.get("OMP_NUM_THREADS", 2)))
    window: deque[Future[list[tuple[Sample, bytes | str]]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(collection.samples), _CHUNK):
            window.append(pool.submit(list, map(one, collection.samples[start : start + _CHUNK])))
            if len(window) > 2 * threads:
                yield from window.popleft().result()
        for future in window:
            yield from future.result()
