"""Checks that a dataset's classes can be learnt and scored."""

from collections import Counter
from collections.abc import Sequence

from mocnn.api.text import some
from mocnn.datasets.collection import Collection, Sample, case_twins, classes_of, invalid
from mocnn.datasets.split import too_small
from mocnn.documents.dataset import SPLITS, Dataset

MAX_CLASSES = 10_000


def list_classes(samples: Sequence[Sample], *, whole: bool) -> list[str]:
    if not any(sample.split == "train" for sample in samples):
        raise invalid("There are no training images: no train/ folder, and no table's rows for that split. Add some.")
    if complaint := case_twins(sorted(classes_of(samples))):
        raise invalid(complaint)
    classes = sorted(classes_of(sample for sample in samples if sample.split == "train" or not whole))
    known = set(classes)
    if strangers := sorted({f"{name} (in {each.split})" for each in samples for name in {*each.labels} - known}):
        raise invalid(
            f"These classes have no training images: {some(strangers)}. Add some, check the spelling, or list them "
            "in dataset.excludeLabels."
        )
    if whole and len(classes) < 2:
        raise invalid(f"A classifier needs at least two classes, and there is only {some(classes)}.")
    if len(classes) > MAX_CLASSES:
        raise invalid(f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    return classes


def check_remaining(classes: list[str], samples: Sequence[Sample], collection: Collection) -> None:
    """Refuses a class that has nothing left to train on, or that is rare enough to be a slip of the keyboard."""
    training = Counter(label for sample in samples if sample.split == "train" for label in sample.labels)
    if lost := [name for name in classes if not training[name]]:
        causes = [*collection.notes, *([f"Skipped: {some(collection.skipped)}."] if collection.skipped else [])]
        raise invalid(f"These classes have no usable image left to train on: {some(lost)}. {' '.join(causes)}")
    if blank := sorted({each.split for each in samples} - {each.split for each in samples if each.label}):
        raise invalid(f"No {blank[0]} image has a class. If they are yet to be labelled, remove their rows.")
    held_out = classes_of(sample for sample in samples if sample.split != "train")
    if rare := [name for name in classes if name not in held_out and training[name] < len(SPLITS)]:
        raise too_small(rare, len(SPLITS))


def note_unscored(dataset: Dataset, collection: Collection) -> None:
    for split, counts in dataset.counts.items():
        if missing := [name for name, count in zip(dataset.classes, counts, strict=True) if not count]:
            text = f"These classes have no {split} images, so they are never scored there: {some(missing, 10)}."
            collection.notes.append(text)
            collection.caveats.append(text)
