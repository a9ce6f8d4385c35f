"""Decodes every file of a collection, and keeps count of those that can't be."""

import hashlib
import logging
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO

from mocnn.images import UnusableImageError, decode, size_of
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.collection import Collection, Sample, invalid, some

log = logging.getLogger(__name__)

DEFAULT_SIZE = 64
MAX_SKIPPED_SHARE = 0.01
SKIPPED_KEPT = 1000
_CHUNK = 32


def own_size(collection: Collection, context: Context) -> int:
    shared = None
    for sample in collection.samples:
        context.heartbeat()
        with suppress(UnusableImageError):
            size = size_of(collection.read(sample.path))
            if size[1] > DEFAULT_SIZE or size != (shared := shared or size):
                return DEFAULT_SIZE
    return shared[1] if shared else DEFAULT_SIZE


def decode_all(
    collection: Collection, size: int, pixels: BinaryIO, context: Context
) -> tuple[list[Sample], list[bytes]]:
    """Writes each usable image to `pixels`, and returns those samples with their hashes."""
    total = len(collection.samples) + len(collection.skipped)
    usable, hashes = [], []
    for count, (sample, image) in enumerate(_decoded(collection, size), start=1):
        context.heartbeat()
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


def _decoded(collection: Collection, size: int) -> Iterator[tuple[Sample, bytes | str]]:
    """Each sample with its pixels, or with what is wrong with it. Threads do: decoders release the GIL."""

    def one(sample: Sample) -> tuple[Sample, bytes | str]:
        try:
            return sample, decode(collection.read(sample.path), size).tobytes()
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
