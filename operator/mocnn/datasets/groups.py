"""Finds, from their paths, the images that belong together: a clip's frames, and the variants of one source."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.names import common_folder, file_name, folder_of, split_named, stem
from mocnn.documents.dataset import SPLITS

_FEWEST_FOLDERS = 3  # one for each split
_MOST_VARIANTS = 50  # any more are different images of one name

_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{16,}")
_AUGMENTOR = re.compile(r".+_original_(.+)\.\w+_[0-9a-f-]{36}")
_TRANSFORMED = re.compile(
    r"([ _-](aug(mented)?|[hv]?flip(ped|lr|tb|h|v)?|mirror(ed)?|rot(ated?)?|\d+deg)([ _-]?\d+)?)+$", re.IGNORECASE
)


def group_by_folder(collection: Collection, *, declared: bool) -> None:
    """Makes a group of each subfolder, in the classes that have enough of them to split by.

    Numbering may start again in each of the user's splits, so a name joins them only if the groups are `declared`.
    """
    samples = collection.samples
    if any(sample.group for sample in samples):
        return
    # For each class and split: its folders, each with the parts of its path that name neither.
    by_class: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for folder, label, split in {(folder_of(each.path), each.label, each.split) for each in samples}:
        parts = folder.split("/")[:-1]
        if declared or label in parts:
            by_class[label, split][folder] = [part for part in parts if part != label and not split_named(part)]
    names = {key: (_innermost if declared else _first_level_with_enough)(each) for key, each in by_class.items()}

    if any(names.values()):
        collection.groups_are_declared = declared
        for row, sample in enumerate(samples):
            if name := names.get((sample.label, sample.split), {}).get(folder_of(sample.path)):
                samples[row] = sample._replace(group=sys.intern(name if declared else f"{sample.split}/{name}"))
    if declared:
        return
    training = {label: names[label, split] for label, split in sorted(names) if split == "train"}
    if len({sample.split for sample in samples}) < len(SPLITS):  # a split is yet to be held out
        grouped = [f"{label}/{name}/" for label, groups in training.items() for name in sorted({*groups.values()})]
        collection.note("The images in each of {} subfolders stay on one side of each split", grouped)
        collection.caveat(
            "{} classes have too few subfolders to split by, so one subfolder's images are in several splits",
            [label for label, groups in training.items() if not groups and len(by_class[label, "train"]) > 1],
        )
    held_out = {
        (label, part)
        for (label, split), folders in by_class.items()
        if split != "train"
        for parts in folders.values()
        for part in parts
    }
    collection.caveat(
        "{} training subfolders have namesakes in a held-out split. If they show the same subjects, scores are "
        "flattered, and dataset.groupByFolder should be true",
        [
            f"{label}/{name}/"
            for label, groups in training.items()
            for name in sorted({*groups.values()})
            if (label, name) in held_out
        ],
    )


def _innermost(folders: dict[str, list[str]]) -> dict[str, str]:
    return {folder: parts[-1] for folder, parts in folders.items() if parts}


def _first_level_with_enough(folders: dict[str, list[str]]) -> dict[str, str]:
    """Each folder's group: the patient, in patient/series/."""
    for depth in range(max(map(len, folders.values()))):
        deep_enough = {folder: parts[: depth + 1] for folder, parts in folders.items() if len(parts) > depth}
        if len({tuple(parts) for parts in deep_enough.values()}) >= _FEWEST_FOLDERS:
            names = {folder: "/".join(parts) for folder, parts in deep_enough.items()}
            wrapping = common_folder(names.values())
            return {folder: name.removeprefix(wrapping) for folder, name in names.items()}
    return {}


def variants(samples: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """Pairs of rows whose names say that an augmenter made them from one image."""
    families: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, sample in enumerate(samples):
        name = stem(file_name(sample.path))
        if ".rf." in name and (match := _ROBOFLOW.fullmatch(name)):
            families[sample.label, match[1]].append(row)
        elif "_original_" in name and (match := _AUGMENTOR.fullmatch(name)):
            families[sample.label, folder_of(sample.path) + match[1]].append(row)
        # Without a number before the ending, as in cat_aug_7, the name is the class's and not an image's.
        elif (ending := _TRANSFORMED.search(name)) and re.search(r"\d", source := name[: ending.start()]):
            families[sample.label, folder_of(sample.path) + source].append(row)
    for row, sample in enumerate(samples if families else ()):
        if (original := (sample.label, stem(sample.path))) in families:
            families[original].append(row)
    for first, *others in families.values():
        if len(others) <= _MOST_VARIANTS:
            yield from ((first, row) for row in others)
