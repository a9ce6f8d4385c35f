"""Detects a source's layout and reads it, or refuses it with settings that were tried and found to work."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import ValidationError

from mocnn.api.dataset import DatasetSpec, Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.classes import check_remaining, list_classes
from mocnn.datasets.collection import AmbiguityError, Collection, classes_of, invalid
from mocnn.datasets.decoding import check_skipped
from mocnn.datasets.layouts.companions import check_links
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.detect import detect
from mocnn.datasets.layouts.labels import check_labels
from mocnn.datasets.layouts.multi_label import check_tags
from mocnn.datasets.layouts.names import is_unlabelled
from mocnn.datasets.layouts.read import read
from mocnn.datasets.layouts.shared_images import merge_copies
from mocnn.datasets.layouts.side_tables import note_unused
from mocnn.datasets.sources.files import NOT_UTF8, RENAME_TO_UTF8, Files
from mocnn.images import is_image

_MOST_OFFERS = 12
_MOST_DOUBTS = 4
NOT_FOR_FEDERATIONS = (
    "This is a multi-label dataset, and a federation gives each image one class. Keep the images that have one, or "
    "name a column to learn in dataset.labelColumn."
)


def collect(files: Files[Any], spec: DatasetSpec, *, whole: bool = False, is_private: bool = False) -> Collection:
    """A `whole` source must fill each of its class folders. A private one is a site's, which shares its classes."""
    contents = Contents(files, spec.layout, whole, is_private)
    check_links([link for link in files.dead_links if not contents.is_excluded(link)], contents.tree)
    try:
        collection = _detect_and_read(contents)
    except AmbiguityError as error:
        failures: list[str] = []
        if offers := dict(islice(_offers(contents, error, {}, failures), _MOST_OFFERS)):
            raise AmbiguityError(error.doubt, offers, nameless=error.nameless) from None
        raise InputError(error.reason, " ".join([error.doubt, *failures[:1]]), nameless=error.nameless) from None
    if collection.multi_label:
        _finish_multi_label(collection)
    note_unused(contents, collection)
    collection.note("{} images were excluded", [p for p in files.paths if contents.is_excluded(p) and is_image(p)])
    return collection


def _finish_multi_label(collection: Collection) -> None:
    if collection.layout and not collection.layout.table:
        merge_copies(collection)
    counts = Counter(min(len(sample.labels), 2) for sample in collection.samples)
    told = f"{counts[2]:,} images have several labels, {counts[1]:,} have one, and {counts[0]:,} have none"
    collection.notes.insert(0, f"This is a multi-label dataset: {told}.")


def _detect_and_read(contents: Contents) -> Collection:
    layout = detect(contents)
    if layout.multi_label and contents.is_private:
        raise invalid(NOT_FOR_FEDERATIONS)
    collection = read(contents, layout)
    labels = classes_of(collection.samples)
    if garbled := sorted(label for label in labels if NOT_UTF8 in label):
        raise invalid(f"The names of these classes are not UTF-8: {some(garbled)}. {RENAME_TO_UTF8}")
    if layout.table:
        check_labels(labels, contents.given)
    excluded = layout.exclude_labels or []
    # An image that nobody has labelled is no example of having none of the classes.
    collection.exclude_labels(excluded, with_images=[*filter(is_unlabelled, excluded)])
    if layout.table and layout.multi_label is None and not contents.is_private:
        check_tags(collection, whole=contents.whole)
    return collection


def _offers(
    contents: Contents, error: AmbiguityError, chosen: dict[str, Any], failures: list[str], doubts: int = 1
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Tries each reading. One that leads to another doubt is offered with each answer to that."""
    given = contents.given.plain()
    for meaning, answer in error.readings.items():
        # Pasting a list replaces the one that is there, so it must repeat that one's items.
        change = {name: [*given.get(name, []), *new] if isinstance(new, list) else new for name, new in answer.items()}
        if given | change == given or any(chosen.get(name) == [] for name in change):
            continue
        try:
            trial = replace(contents, given=Layout.model_validate(given | change))
            classes = _try(trial)
        except AmbiguityError as further:
            if doubts < _MOST_DOUBTS:
                question = further.doubt.partition(". ")[0].rstrip(".")
                answers = _offers(trial, further, chosen | change, failures, doubts + 1)
                yield from ((f"{meaning}. {question}: {more}", settings) for more, settings in answers)
        except InputError as failure:
            failures.append(f"There is another fault. {failure.message}")
        except ValidationError:
            continue
        else:
            yield f"{meaning}. The classes are {some(classes, 4)}.", chosen | change


def _try(contents: Contents) -> list[str]:
    """The classes, after all the checks that need no image to be decoded."""
    collection = _detect_and_read(contents)
    check_skipped(collection, len(collection.samples) + len(collection.skipped))
    classes = list_classes(collection.samples, whole=contents.whole)
    if contents.whole:
        check_remaining(classes, collection.samples, collection)
    return classes
