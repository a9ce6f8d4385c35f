"""Decodes every file of a collection into scratch files, and keeps count of those that can't be."""

import hashlib
import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.cores import allotted_cores
from mocnn.datasets.collection import Collection, Sample, invalid
from mocnn.datasets.related.thumbnails import Thumbnail, Thumbnails
from mocnn.datasets.scratch import Squares
from mocnn.datasets.window import PixelSpan, span_of
from mocnn.datasets.workspace import Workspace
from mocnn.documents.preprocessing import Fit
from mocnn.images import UnusableImageError, size_of
from mocnn.images.batches import in_batches
from mocnn.images.picture import Picture, read_picture
from mocnn.images.square import to_square

log = logging.getLogger(__name__)

DEFAULT_SIZE = 64
MAX_SKIPPED_SHARE = 0.01
SKIPPED_KEPT = 1000
_SIZES_SAMPLED = 500
_ELONGATED = 8
_REPORT_SECONDS = 3

T = TypeVar("T")


@dataclass
class Decoded:
    """What is known of the usable images, by their row in the collection."""

    squares: Squares
    thumbnails: Thumbnails
    hashes: list[bytes] = field(default_factory=list)
    """Of the upright pixels, at their own size and depth."""
    spans: dict[int, PixelSpan] = field(default_factory=dict)
    """Of the images of more than 8 bits."""
    needs_more_bits: bool = False
    """Whether any of those has values that 8 bits can't hold."""


class _Reading(NamedTuple):
    square: bytes
    thumbnail: Thumbnail
    hash: bytes
    span: PixelSpan | None
    needs_more_bits: bool
    has_more_pages: bool
    size: tuple[int, int]


def choose_size(collection: Collection, largest: int | None, workspace: Workspace) -> int:
    """The images' typical long side, up to `largest`. Without that, the size that they share, or the default."""
    step = math.ceil(len(collection.samples) / _SIZES_SAMPLED)
    sizes = list(sizes_of(collection.samples[::step], collection, workspace))
    if largest and sizes:
        return min(largest, statistics.median_low(long for _, long in sizes))
    return min(DEFAULT_SIZE, sizes[0][1]) if len(set(sizes)) == 1 else DEFAULT_SIZE


def sizes_of(samples: Sequence[Sample], collection: Collection, workspace: Workspace) -> Iterator[tuple[int, int]]:
    for sample in samples:
        workspace.heartbeat()
        with suppress(UnusableImageError):
            yield size_of(collection.read(sample.path))


def decode_all(collection: Collection, decoded: Decoded, fit: Fit, workspace: Workspace) -> None:
    size = decoded.squares.size
    paged, elongated = [], []
    for row, (sample, reading) in enumerate(usable(collection, lambda content: _read(content, size, fit), workspace)):
        decoded.squares.write(row, reading.square)
        decoded.thumbnails.append(reading.thumbnail)
        decoded.hashes.append(reading.hash)
        decoded.needs_more_bits |= reading.needs_more_bits
        if reading.span:
            decoded.spans[row] = reading.span
        if reading.has_more_pages:
            paged.append(sample.path)
        if max(reading.size) > max(size, _ELONGATED * min(reading.size)):
            elongated.append(sample.path)
    collection.note("{} files have several pages or frames. Only the first was read, and the others are lost", paged)
    collection.note(
        f"{{}} images are elongated, over {_ELONGATED} times as long as wide. Fitted to a square, they lose most of "
        "their detail, and may keep only a few rows. Cut them into pieces",
        elongated,
    )


def _read(content: bytes, size: int, fit: Fit) -> _Reading:
    picture = read_picture(content)
    if picture.is_blank:
        raise UnusableImageError("blank, as it is white on transparent and is laid on white")
    span, pixel_hash, thumbnail = identify(picture)
    # One that needs the dataset's window is decoded again, once that is known.
    image = picture.rgb(span.own_window if span and not span.is_in_range else None)
    square = to_square(image, size, fit).tobytes()
    return _Reading(square, thumbnail, pixel_hash, span, picture.needs_more_bits, picture.has_more_pages, image.size)


def identify(picture: Picture) -> tuple[PixelSpan | None, bytes, Thumbnail]:
    """The same pixels give the same hash and thumbnail, whether saved as grey, RGB, a palette or 16 bits."""
    span = span_of(picture.pixels, picture.white) if isinstance(picture.pixels, np.ndarray) else None
    image = picture.rgb(span.own_window if span and picture.needs_more_bits else None)
    digest = hashlib.sha256(b"%d %d " % image.size)
    if picture.needs_more_bits:
        bands = np.atleast_3d(np.asarray(picture.pixels))
        digest.update(np.broadcast_to(bands, (image.height, image.width, 3)).tobytes())
    else:
        digest.update(image.tobytes())
    return span, digest.digest()[:16], Thumbnail.of(image, picture.compression_error, picture.taken)


def usable(collection: Collection, decode: Callable[[bytes], T], workspace: Workspace) -> Iterator[tuple[Sample, T]]:
    """Each sample that decodes. At the end, the collection holds only those, and lists the others as skipped."""
    total = len(collection.samples) + len(collection.skipped)
    kept = []
    for sample, result in decode_each(collection.samples, lambda path: decode(collection.read(path)), workspace):
        if isinstance(result, UnusableImageError):
            collection.skipped.append(f"{sample.path}: {result}")
            if len(collection.skipped) >= SKIPPED_KEPT:
                check_skipped(collection, total)
        else:
            kept.append(sample)
            yield sample, result
    collection.samples = kept
    check_skipped(collection, total)


def check_skipped(collection: Collection, total: int) -> None:
    if len(collection.skipped) > MAX_SKIPPED_SHARE * total:
        count = f"At least {len(collection.skipped):,} of {total:,} images are unusable"
        error = invalid(
            f"{count}, which is over {MAX_SKIPPED_SHARE:.0%}. Repair them, remove them, or list them in "
            f"dataset.exclude: {some(collection.skipped, 20)}."
        )
        error.nameless = f"{count}. `mocnn inspect` lists them."
        raise error


def decode_each(
    samples: Sequence[Sample], decode: Callable[[str], T], workspace: Workspace
) -> Iterator[tuple[Sample, T | UnusableImageError]]:
    """They come in order. Even one core gets two threads, as one may be waiting for its file."""

    def one(sample: Sample) -> tuple[Sample, T | UnusableImageError]:
        try:
            return sample, decode(sample.path)
        except UnusableImageError as error:
            return sample, UnusableImageError(str(error))  # without the frames, which hold the file
        except MemoryError:
            problem = "does not fit in memory. Shrink it, list it in dataset.exclude, or give the trainer more memory."
            raise InputError("DatasetTooLarge", f"{sample.path} {problem}", nameless=f"An image {problem}") from None

    report_at = time.monotonic() + _REPORT_SECONDS
    results = in_batches(lambda batch: list(map(one, batch)), samples, threads=max(2, allotted_cores()))
    for count, result in enumerate(results, start=1):
        workspace.heartbeat()
        yield result
        if time.monotonic() >= report_at:
            log.info("read %s of %s images", f"{count:,}", f"{len(samples):,}")
            report_at = time.monotonic() + _REPORT_SECONDS
