"""Reads classes and splits from the names of folders and files."""

import re
import sys
from collections import Counter
from collections.abc import Callable

from mocnn.api.errors import InputError
from mocnn.datasets.collection import Collection, Sample, ambiguous, invalid, some
from mocnn.datasets.names import (
    SPLIT_WORDS,
    common_folder,
    file_name,
    is_generic,
    is_recording,
    is_unlabelled,
    plain,
    split_mentioned,
    split_named,
    stem,
)
from mocnn.datasets.tree import Tree
from mocnn.documents.dataset import Split

NAME_BEFORE_NUMBER = "^([^0-9]+?)[ _.(-]*[0-9]"

# What cameras, phones and scripts put before a number.
_NOT_A_CLASS = re.compile(
    r"(aug\w*|capture|copy|dji|_?dsc\w?|file|frame|gopr|_?mg|mvimg|orig\w*|pxl|sample|scan|screen ?shot|whatsapp.*)"
    r"|.{1,2}",
    re.IGNORECASE,
)
_MOST_FILES = 0.8
_ARCHIVE_ENDING = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)


def read_class_folders(tree: Tree, collection: Collection, *, whole: bool) -> None:
    """Works out which folders are splits and which are classes, or refuses."""
    root = tree.unwrapped()
    while len(filled := tree.filled(root)) == 1 and is_generic(file_name(filled[0])) and tree.filled(filled[0]):
        root = filled[0]  # images/, beside folders of other things
    splits = _split_folders(tree, root)
    inner = {file_name(inner) for outer in tree.filled(root) for inner in tree.filled(outer)}
    if not splits and len(inner) > 1 and all(map(split_named, inner)) and "train" in map(split_named, inner):
        read_level(tree, collection, _level(root))  # cat/train/ and cat/test/
        return

    for parent, split in (splits or {root: "train"}).items():
        _check_classes(tree, parent, must_be_filled=whole and split == "train")
        for folder in tree.filled(parent):
            label = file_name(folder)
            collection.samples += (Sample(path, label, split) for path in tree.images_below(folder))
        collection.skipped += (f"{path}: not in a class folder" for path in tree.images_in(parent))
    _check_file_names(collection.samples, _level(root) + 1 if splits else _level(root))
    taken = tuple(splits or [root])
    rest = [path for path in tree.images_below("") if not path.startswith(taken)]
    collection.note("{} images have no class and were left out", rest)


def read_level(tree: Tree, collection: Collection, level: int) -> None:
    """The class is the folder at this depth, counted from 1."""

    def label_of(path: str) -> str | None:
        folders = path.split("/")[:-1]
        return folders[level - 1] if len(folders) >= level else None

    _read_each(tree, collection, label_of, f"lie outside the folders at level {level}")


def read_file_names(tree: Tree, collection: Collection, pattern: str) -> None:
    """The class is what the pattern's first group finds in the file's name."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise invalid(f"dataset.classFromName is not a regular expression: {error}.") from None
    if not expression.groups:
        raise invalid(f"dataset.classFromName needs brackets around the class, as in {NAME_BEFORE_NUMBER}")

    def label_of(path: str) -> str | None:
        match = expression.search(file_name(path))
        return match[1] if match else None

    _read_each(tree, collection, label_of, "have a name that classFromName does not match")


def check_site(collection: Collection, archive_name: str | None) -> None:
    """A site may have one class, with a folder for each patient, whose names must not go out as classes."""
    parts = collection.samples[0].path.split("/")
    parents = parts[: parts.index(collection.samples[0].label)]
    wrapping = [] if parents and split_mentioned(parents[-1]) else parents
    # Packing a folder wraps its contents in one more, of the archive's own name.
    if wrapping and archive_name and plain(wrapping[0]) == plain(_ARCHIVE_ENDING.sub("", archive_name)):
        wrapping = wrapping[1:]
    if wrapping or any(is_recording(label) for label in {sample.label for sample in collection.samples}):
        readings = {"They are classes": {"classFolder": len(parents) + 1}}
        if parents:
            readings[f"{parents[-1]} is this site's only class"] = {"classFolder": len(parents)}
        place = "/".join(parents) or "the source"
        error = ambiguous(
            f"It is unclear whether the folders in {place} are classes, whose names others see.", readings
        )
        error.nameless = "It is unclear which level of folders holds the classes. Set dataset.classFolder."
        raise error


def split_in(folders: list[str], label: str, split_of: Callable[[str], Split | None] = split_named) -> Split | None:
    """The split that one of an image's folders names. Its class's folder has no say, though it be called `train`."""
    if folders and folders[-1].casefold() == label.casefold():
        folders = folders[:-1]
    return next(filter(None, map(split_of, folders)), None)


def _read_each(tree: Tree, collection: Collection, label_of: Callable[[str], str | None], otherwise: str) -> None:
    images = list(tree.images_below(""))
    wrapping = common_folder(images)
    rest = []
    for path in images:
        if label := label_of(path):
            split = split_in(path.removeprefix(wrapping).split("/")[:-1], label)
            collection.samples.append(Sample(path, sys.intern(label), split or "train"))
        else:
            rest.append(path)
    if not collection.samples:
        raise invalid(f"All {len(rest):,} images {otherwise}: {some(rest, 3)}.")
    collection.note(f"{{}} images {otherwise}, and were left out", rest)


def _level(parent: str) -> int:
    """Of the folders inside this one."""
    return parent.count("/") + 1


def _split_folders(tree: Tree, root: str) -> dict[str, Split]:
    """The folders that hold class folders, if the root's are splits. `train`, beside `bus` and `car`, is a class."""
    parents = {folder: _undoubled(tree, folder) for folder in tree.filled(root)}
    inside = {folder: set(map(file_name, tree.filled(parent))) for folder, parent in parents.items()}
    repeated = _repeated(list(inside.values()))
    splits: dict[str, Split] = {}
    for folder, classes in inside.items():
        split = split_mentioned(file_name(folder))
        if split and classes and (split_named(file_name(folder)) or classes & repeated):
            splits[folder] = split
    others = [folder for folder in inside if folder not in splits]
    # An unlabelled test/ is no rival reading. Nor is any folder of loose images, beside two splits.
    certain = any(inside[folder] & repeated for folder in splits)
    strays = [
        folder
        for folder in others
        if inside[folder] or not (certain or split_mentioned(file_name(folder)) or is_unlabelled(file_name(folder)))
    ]
    if not splits or not strays:
        return {parents[folder]: split for folder, split in splits.items()}
    # A class called `train` is laid out as the other classes are.
    if not certain and (all(inside[folder] for folder in others) or all(map(tree.images_in, splits))):
        return {}
    raise ambiguous(
        f"Beside the splits {some(list(splits))} there are images in {some(strays)}.",
        {
            "They are not part of the dataset": {"exclude": strays},
            "They are more training images": {"classFolder": _level(parents[next(iter(splits))])},
            "All of these folders are classes": {"classFolder": _level(root)},
        },
    )


def _undoubled(tree: Tree, folder: str) -> str:
    """Sees through training_set/training_set/ and train/images/."""
    while len(inner := tree.filled(folder)) == 1 and not tree.images_in(folder):
        name = file_name(inner[0])
        may_be_class = not is_generic(name) or (name.casefold() in SPLIT_WORDS and not tree.filled(inner[0]))
        if may_be_class and name != file_name(folder):
            break
        folder = inner[0]
    return folder


def _repeated(listings: list[set[str]]) -> set[str]:
    """The names that several folders hold, and that could be classes."""
    counts = Counter(name for names in listings for name in names)
    return {name for name, count in counts.items() if count > 1 and not is_recording(name) and not is_generic(name)}


def _check_classes(tree: Tree, parent: str, *, must_be_filled: bool) -> None:
    classes = tree.filled(parent)
    if not classes or all(is_generic(file_name(folder)) for folder in classes):
        raise _no_class_folders(tree, parent)
    if must_be_filled and (empty := sorted({*tree.folders(parent)} - {*classes})):
        raise invalid(f"These class folders hold no images: {some(empty)}. Add some, or remove the folders.")
    # As in monday/{cats,dogs} beside tuesday/{cats,dogs}.
    shared = _repeated([set(map(file_name, tree.filled(folder))) for folder in classes if not tree.images_in(folder)])
    if len(shared) > 1:
        raise ambiguous(
            f"It is unclear whether the classes are {some(classes)} or the folders that those share, "
            f"{some(sorted(shared))}.",
            {
                "The outer folders": {"classFolder": _level(parent)},
                "The inner folders": {"classFolder": _level(parent) + 1},
            },
        )
    if doubtful := [folder for folder in classes if _is_unlike_a_class(tree, folder)]:
        others = [folder for folder in classes if folder not in doubtful]
        readings: dict[str, dict[str, object]] = {
            "It is": {"classFolder": _level(parent)},
            "It is not part of the dataset": {"exclude": doubtful},
        }
        if any(map(tree.filled, doubtful)):
            readings["It holds the classes"] = {"exclude": others}
        raise ambiguous(f"It is unclear whether {some(doubtful)} is a class, as {some(others, 3)} would be.", readings)


def _is_unlike_a_class(tree: Tree, folder: str) -> bool:
    """Validation_Images is, and so is an images/ that holds only folders. A bare `train` may well be a class."""
    name = file_name(folder)
    if name.casefold() in SPLIT_WORDS or not is_generic(name):
        return False
    return bool(split_named(name)) or (len(tree.filled(folder)) > 1 and not tree.images_in(folder))


def _no_class_folders(tree: Tree, parent: str) -> InputError:
    problem = f"{parent or 'The source'} has no class folders with images."
    images, folders = list(tree.images_below(parent)), tree.filled(parent)
    readings: dict[str, dict[str, object]] = {}
    if len(prefixes := _name_prefixes(images)) > 1:
        readings[f"The names begin with the class: {some(prefixes)}"] = {"classFromName": NAME_BEFORE_NUMBER}
    if len(folders) > 1:
        readings[f"The classes really are {some(folders)}"] = {"classFolder": _level(parent)}
    advice = (
        "Put each class's images in a folder of its own, or add a CSV table with the columns `file` and `label`, or "
        "set dataset.classFromName."
    )
    return ambiguous(f"{problem} {advice}", readings) if readings else invalid(f"{problem} {advice}")


def _name_prefixes(paths: list[str]) -> list[str]:
    """The words that stand before the number in most of these files' names, if they could be classes."""
    expression = re.compile(NAME_BEFORE_NUMBER)
    counts = Counter(match[1] for path in paths if (match := expression.match(file_name(stem(path)))))
    prefixes = [
        prefix
        for prefix, count in counts.items()
        if count > 1 and not _NOT_A_CLASS.fullmatch(prefix) and not is_generic(prefix)
    ]
    return sorted(prefixes) if sum(counts[prefix] for prefix in prefixes) >= _MOST_FILES * len(paths) else []


def _check_file_names(samples: list[Sample], level: int) -> None:
    """Refuses PHOTOS/cat_3.jpg and PHOTOS/dog_1.jpg beside MORE/cat_7.jpg and MORE/dog_9.jpg."""
    by_label: dict[str, list[str]] = {}
    for sample in samples:
        by_label.setdefault(sample.label, []).append(sample.path)
    shared: set[str] | None = None
    for paths in by_label.values():
        prefixes = set(_name_prefixes(paths))
        shared = prefixes if shared is None else shared & prefixes
        if len(shared) < 2:
            return
    raise ambiguous(
        f"It is unclear whether the classes are the folders, {some(sorted(by_label))}, or the words that the files' "
        f"names begin with, {some(sorted(shared or ()))}.",
        {"The folders": {"classFolder": level}, "The names": {"classFromName": NAME_BEFORE_NUMBER}},
    )
