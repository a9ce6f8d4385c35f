"""Decodes a source once, into the arrays that every training maps or downloads. Pixels stream through scratch files."""

import logging
from contextlib import ExitStack
from typing import Literal

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.arrays import store_arrays
from mocnn.datasets.collection import Sample, case_twins, invalid, some
from mocnn.datasets.decoding import SKIPPED_KEPT, check_skipped, decode_all, own_size, typical_size
from mocnn.datasets.files import open_files
from mocnn.datasets.layout import collect
from mocnn.datasets.split import assign_splits, overlaps
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.preprocessing import Fit, Preprocessing
from mocnn.store import Store, keys
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.builtin import load_builtin

log = logging.getLogger(__name__)

MAX_CLASSES = 10_000


def prepare(
    spec: DatasetSpec,
    context: Context,
    store: Store,
    *,
    whole: bool = True,
    largest_size: int | None = None,
    fit: Fit | None = None,
    method: Literal[1] | None = None,
) -> Dataset:
    """A dataset that isn't `whole` is one site's part, in which a class may be rare or missing."""
    with ExitStack() as stack:
        if spec.source.startswith("builtin:"):
            collection = load_builtin(spec.source.removeprefix("builtin:"), context.scratch)
        else:
            collection = collect(open_files(spec, context, stack), whole=whole)
        check_skipped(collection, len(collection.samples) + len(collection.skipped))
        classes = _classes(collection.samples, whole)
        size = spec.image_size or (
            typical_size(collection, largest_size, context) if largest_size else own_size(collection, context)
        )
        preprocessing = Preprocessing.of(size, None if method == 1 else fit or "pad")
        pixels = stack.enter_context((context.scratch / "pixels").open("w+b"))
        samples, hashes = decode_all(collection, preprocessing, pixels, context)
        lost = set(classes) - {each.label for each in samples if each.split == "train"}
        if lost and whole:
            raise invalid(f"These classes have no usable image: {some(sorted(lost))}. {some(collection.skipped)}.")
        fractions: dict[Split, float] = {"test": spec.test_fraction, "validation": spec.validation_fraction}
        splits = assign_splits(samples, hashes, fractions, whole=whole)
        dataset = store_arrays(pixels, size, classes, samples, hashes, splits, context, store)

    dataset.fit = preprocessing.fit
    if method == 1:
        dataset.listing = None
    context.with_retries(store.save, keys.dataset(dataset.digest), dataset)
    dataset.skipped = len(collection.skipped)
    dataset.skipped_files = [entry[:300] for entry in collection.skipped[:SKIPPED_KEPT]]
    dataset.notes = [*collection.notes, *overlaps(samples, hashes)]
    log.info("%d images of %d classes, at %d pixels; %d skipped", dataset.images, len(classes), size, dataset.skipped)
    return dataset


def _classes(samples: list[Sample], whole: bool) -> list[str]:
    classes = sorted({sample.label for sample in samples if sample.split == "train" or not whole})
    known = set(classes)
    if strangers := sorted({f"{sample.label} (in {sample.split})" for sample in samples if sample.label not in known}):
        raise invalid(f"These classes have no training images: {some(strangers)}. Add some, or check the spelling.")
    if len(classes) < 1 + whole:
        raise invalid(f"A classifier needs at least two classes, and there is only {some(classes) or 'none'}.")
    if len(classes) > MAX_CLASSES:
        raise invalid(f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    if complaint := case_twins(classes):
        raise invalid(complaint)
    return classes
