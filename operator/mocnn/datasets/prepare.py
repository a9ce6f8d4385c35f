"""Decodes a source once, into the arrays that every training maps or downloads. Pixels stream through scratch files."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from rich.filesize import decimal

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import BlockedError
from mocnn.datasets.ancestry import ancestries
from mocnn.datasets.arrays import Arrangement, Unlabelled, store_arrays
from mocnn.datasets.classes import check_remaining, list_classes, note_unscored
from mocnn.datasets.collection import Collection, invalid
from mocnn.datasets.decoding import SKIPPED_KEPT, Decoded, check_skipped, choose_size, decode_all, decode_each
from mocnn.datasets.ledger import Ledger, Role, entries, write_ledger
from mocnn.datasets.listing import Listed, write_listing
from mocnn.datasets.related.graph import sharing
from mocnn.datasets.related.relate import Relations, relate
from mocnn.datasets.related.thumbnails import THUMBNAIL_SIZE, Thumbnails
from mocnn.datasets.remembered import EarlierTests
from mocnn.datasets.resplit import resplit
from mocnn.datasets.scratch import scratch_squares
from mocnn.datasets.split import assign_splits
from mocnn.datasets.strata import strata_of
from mocnn.datasets.unlabelled import choose_unlabelled
from mocnn.datasets.window import choose_window
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.documents.origin import Ancestor
from mocnn.documents.preprocessing import Fit, Preprocessing, Window
from mocnn.images import UnusableImageError, preprocess
from mocnn.store import DirectoryStore, Store, keys

_ROOM, _ROOM_WITH_THE_STORE = 1.8, 2.5
"""The peak on disk, as a multiple of the arrays."""


def prepare_collection(
    collection: Collection,
    spec: DatasetSpec,
    workspace: Workspace,
    store: Store,
    *,
    whole: bool = True,
    largest_size: int | None = None,
    fit: Fit = "pad",
    window: Window | None = None,
    unlabelled: Collection | None = None,
    ancestors: Sequence[Ancestor] = (),
) -> Dataset:
    """A dataset that isn't `whole` is one site's part, in which a class may be rare or missing.

    A `window` replaces the dataset's own. The split goes on from the first of the `ancestors` that applies.
    """
    check_skipped(collection, len(collection.samples) + len(collection.skipped))
    classes = list_classes(collection.samples, whole=whole)
    size = spec.image_size or choose_size(collection, largest_size, workspace)
    _check_room(len(collection.samples) + len(unlabelled.samples if unlabelled else ()), size, workspace, store)
    with ExitStack() as stack:
        squares, thumbnails = (stack.enter_context(scratch_squares(workspace, each)) for each in (size, THUMBNAIL_SIZE))
        decoded = Decoded(squares, Thumbnails(thumbnails))
        decode_all(collection, decoded, fit, workspace)
        tested = EarlierTests(spec, decoded.hashes, store, workspace)
        relations = relate(collection, decoded.hashes, decoded.thumbnails, spec.group_by_folder, workspace)
        used = [row for row in range(len(collection.samples)) if row not in relations.left_out]
        if whole:
            check_remaining(classes, [collection.samples[row] for row in used], collection)
        known = _entries(collection, decoded, range(len(collection.samples)))
        found = ancestries(ancestors, known, store, workspace)
        if ancestry := next((each for each in found if each.applies(used)), None):
            collection.notes.insert(0, ancestry.described(used, classes))
            splits = resplit(collection, decoded.hashes, spec.fractions, relations, ancestry.earlier_splits)
        else:
            splits = _split(collection, decoded.hashes, spec, relations, tested, whole=whole)
        arrangement = Arrangement.of(collection, decoded.hashes, relations, splits)
        ledger = [_in_split(known, arrangement, classes, split) for split in SPLITS]
        window = window or _window(decoded, arrangement)
        if window:
            _decode_again(collection, decoded, Preprocessing.of(size, fit, window), workspace)
        more = None
        if unlabelled:
            extra = Decoded(stack.enter_context(scratch_squares(workspace, size)), decoded.thumbnails)
            decode_all(unlabelled, extra, fit, workspace)
            if window:
                _decode_again(unlabelled, extra, Preprocessing.of(size, fit, window), workspace)
            rows = choose_unlabelled(unlabelled, extra.hashes, arrangement, decoded.thumbnails, workspace)
            more = Unlabelled(extra.squares, extra.hashes, rows)
            ledger.append(_entries(unlabelled, extra, rows, first=len(known)))
            ledger[-1]["role"] = Role.UNLABELLED
        dataset = store_arrays(arrangement, classes, squares, workspace, store, fit=fit, window=window, unlabelled=more)
    tested.replace(decoded.hashes[row] for row in arrangement.rows["test"])

    if whole:
        note_unscored(dataset, collection)
        ledger += [ancestry.gone(used)] if ancestry else []
        dataset.ledger = write_ledger(np.concatenate(ledger), store, workspace)
        dataset.changes = ancestry.changes(used, dataset) if ancestry else None
    dataset.caveats = collection.caveats or None
    dataset.listing = write_listing(store, dataset.digest, _listed(arrangement, relations.left_out), workspace)
    # The stored document is shared by all sources of the same images. Only the returned one names files.
    workspace.with_retries(store.save, keys.dataset(dataset.digest), dataset)
    dataset.skipped = len(collection.skipped)
    dataset.skipped_files = [entry[:300] for entry in collection.skipped[:SKIPPED_KEPT]]
    dataset.notes = collection.notes
    return dataset


def _split(
    collection: Collection,
    hashes: Sequence[bytes],
    spec: DatasetSpec,
    relations: Relations,
    tested: EarlierTests,
    *,
    whole: bool,
) -> dict[int, Split]:
    rows = [row for row in range(len(hashes)) if row not in relations.left_out]
    kept, related = [collection.samples[row] for row in rows], sharing(list(map(str, relations.units[rows].tolist())))
    their_hashes, multi_label = [hashes[row] for row in rows], collection.multi_label
    splits = assign_splits(
        kept, their_hashes, spec.fractions, related, whole=whole, tested=tested, multi_label=multi_label
    )
    return dict(zip(rows, splits, strict=True))


def _entries(collection: Collection, decoded: Decoded, rows: Sequence[int], first: int = 0) -> Ledger:
    """`first` is the place of the collection's first thumbnail."""
    signatures = decoded.thumbnails.signatures(first + np.array(rows, np.int64))
    return entries([decoded.hashes[row] for row in rows], [collection.samples[row] for row in rows], signatures)


def _in_split(known: Ledger, arrangement: Arrangement, classes: list[str], split: Split) -> Ledger:
    rows = arrangement.rows[split]
    part: Ledger = known[rows]
    part["role"], part["unit"] = SPLITS.index(split), arrangement.relations.units[rows]
    part["stratum"] = strata_of(arrangement.labels(split, classes))
    return part


def _check_room(images: int, size: int, workspace: Workspace, store: Store) -> None:
    needed = (_ROOM_WITH_THE_STORE if isinstance(store, DirectoryStore) else _ROOM) * images * size * size * 3
    if needed > (free := shutil.disk_usage(workspace.scratch).free):
        raise BlockedError(
            "DiskFull",
            f"There is too little space left: {decimal(free)}. Preparing {images:,} images at {size} pixels takes "
            f"{decimal(int(needed))}. Make room, or lower dataset.imageSize.",
        )


def _window(decoded: Decoded, arrangement: Arrangement) -> Window | None:
    spans = decoded.spans if decoded.needs_more_bits else {}
    needed = not all(span.is_in_range for span in spans.values())
    training = [spans[row] for row in arrangement.rows["train"] if row in spans]
    if not training and needed:  # a stray file of floats
        training = list(spans.values())
    return choose_window(training, needed=needed) if training else None


def _decode_again(collection: Collection, decoded: Decoded, preprocessing: Preprocessing, workspace: Workspace) -> None:
    deep = [collection.samples[row] for row in decoded.spans]
    again = decode_each(deep, lambda path: preprocess(collection.read(path), preprocessing), workspace)
    for row, (sample, pixels) in zip(decoded.spans, again, strict=True):
        if isinstance(pixels, UnusableImageError):
            raise invalid(f"{sample.path} changed while it was being read, and is now {pixels}.")
        decoded.squares.write(row, pixels.tobytes())


def _listed(arrangement: Arrangement, left_out: dict[int, str]) -> Iterator[Listed]:
    places = {row: split for split in SPLITS for row in arrangement.rows[split]} | left_out
    for row, place in places.items():
        sample = arrangement.samples[row]
        yield Listed(sample.path, "|".join(sample.labels), place)
