"""Detects a folder for each class, and refuses folders that would be taken for classes but may be something else."""

import re
from collections import Counter

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings, invalid
from mocnn.datasets.layouts.companions import check_boxes, check_masks
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.names import (
    SPLIT_WORDS,
    file_name,
    is_augmented,
    is_auxiliary,
    is_generic,
    is_recording,
    is_shard,
    is_unlabelled,
    is_version,
    plain,
    split_mentioned,
    split_named,
    splits_mentioned,
    splits_named,
)
from mocnn.datasets.layouts.prefixes import NAME_BEFORE_NUMBER, check_file_names, name_prefixes
from mocnn.datasets.layouts.read import classes_at
from mocnn.datasets.layouts.split_folders import SplitFolders, repeated
from mocnn.datasets.layouts.tree import Tree, level_in

_MOST_TO_EXCLUDE = 20
_ARCHIVE_ENDING = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)


def class_folders(contents: Contents) -> Layout | None:
    """Finds two class folders or more, perhaps inside split folders or around them."""
    try:
        level = class_level(contents)
    except InputError:
        if not has_plain_folders(contents):
            check_boxes(contents.paths)
        raise
    return Layout(class_folder=level) if level and len({*classes_at(contents, level).values()}) > 1 else None


def class_level(contents: Contents) -> int | None:
    """None if the folders only say that they hold images, or of which split."""
    tree, root = contents.tree, _root(contents.tree)
    if contents.given.exclude != []:
        check_masks(tree)
    parents = contents.splits.holding_classes(root) or {root: "train"}
    if not any(_holds_classes(tree, parent) for parent in parents):
        return None
    for parent, split in parents.items():
        _check_classes(contents, parent, must_be_filled=contents.whole and split == "train")
    level = min(map(level_in, parents))
    check_file_names(classes_at(contents, level), level)
    if contents.is_private:
        _check_site(contents, min(parents, key=level_in))
    return level


def has_plain_folders(contents: Contents) -> bool:
    """Whether most images lie in folders whose names can hardly be anything but classes."""
    tree, counts = contents.tree, Counter[str]()
    waiting = [tree.top()]
    while waiting:
        for folder in tree.filled(parent := waiting.pop()):
            if is_generic(name := file_name(folder)) or folder in contents.splits.inside(parent):
                waiting.append(folder)
            elif not is_shard(name):
                counts[name] += len([*tree.images_below(folder)])
    return len(counts) > 1 and 2 * counts.total() > len(contents.images)


def no_class_folders(tree: Tree, lead: str = "") -> InputError:
    parent = _root(tree)
    problem = (
        f"{lead}{parent or 'The source'} has no class folders with images. Put each class's images in a folder of its "
        "own, or add a CSV table with the columns `file` and `label`, or set dataset.classFromName."
    )
    readings: Readings = {}
    if len(name_prefixes([*tree.images_below(parent)])) > 1:
        readings["The names begin with the class"] = {"classFromName": NAME_BEFORE_NUMBER}
    if len(names := tree.names_in(parent)) > 1 and len([*filter(split_named, names)]) < 2:
        readings["The folders really are the classes"] = {"classFolder": level_in(parent)}
    return AmbiguityError(problem, readings) if readings else invalid(problem)


def _root(tree: Tree) -> str:
    """Inside any wrapping folders. Beside an empty folder, one may be a class, unless it is called images/."""
    root = ""
    while len(filled := tree.filled(root)) == 1 and tree.filled(filled[0]):
        if _empty_folders(tree, root) and not is_generic(file_name(filled[0])):
            break
        root = filled[0]
    return root


def _holds_classes(tree: Tree, parent: str) -> bool:
    names = tree.names_in(parent)
    return not all(map(is_generic, names - {*splits_named(names)}))


def _check_classes(contents: Contents, parent: str, *, must_be_filled: bool) -> None:
    tree = contents.tree
    if not _holds_classes(tree, parent):
        raise AmbiguityError(f"{parent} has no class folders with images.", {"It is left out": {"exclude": [parent]}})
    if must_be_filled and (empty := _empty_folders(tree, parent)):
        raise AmbiguityError(
            f"These class folders hold no images: {some(empty)}. Add some, unless they are not classes.",
            {"They are not part of the dataset": {"exclude": empty}},
        )
    classes = [each for each in tree.filled(parent) if file_name(each) not in (contents.given.exclude_labels or ())]
    inner = {folder: _inner_listings(contents.splits, folder) for folder in classes}
    _check_repeats(parent, inner)
    _check_inner_classes(tree, parent, inner)
    _check_unlabelled(parent, classes)
    _check_split_names(tree, parent, classes)


def _empty_folders(tree: Tree, parent: str) -> list[str]:
    """Those that may be classes which have lost their images."""
    empty = {*tree.folders(parent)} - {*tree.filled(parent)}
    return sorted(folder for folder in empty if not is_auxiliary(file_name(folder)))


def _inner_listings(splits: SplitFolders, folder: str) -> dict[str, set[str]]:
    """Were this folder a dataset of its own: the folders that would hold its classes, each with their names."""
    root = splits.tree.unwrapped(folder)
    inner_splits = splits.inside(root)
    listings = {parent: splits.tree.names_in(parent) for parent in map(splits.undoubled, inner_splits)}
    return listings | {root: splits.tree.names_in(root) - {*map(file_name, inner_splits)}}


def _check_repeats(parent: str, inner: dict[str, dict[str, set[str]]]) -> None:
    """Refuses more/{yes,no} beside yes/ and no/."""
    classes = {file_name(folder).casefold() for folder in inner}
    repeating = []
    for folder, listings in inner.items():
        names = {name.casefold() for each in listings.values() for name in each}
        shared = (names & classes) - {file_name(folder).casefold()}
        if shared and (shared == names or len(shared) > 1):
            repeating.append(folder)
    # Where all do, the inner folders are the rival reading.
    if 0 < len(repeating) < len(inner):
        raise AmbiguityError(
            f"It is unclear whether {some(repeating)} is a class, as it holds folders named as the other classes are.",
            {"It is": {"classFolder": level_in(parent)}, "It is not part of the dataset": {"exclude": repeating}},
        )


def _check_inner_classes(tree: Tree, parent: str, inner: dict[str, dict[str, set[str]]]) -> None:
    """Refuses monday/{cat,dog} beside tuesday/{cat,dog}, and a class that holds {train,test}/{cat,dog}."""
    listings = {place: names for each in inner.values() for place, names in each.items() if not tree.images_in(place)}
    shared = repeated(listings.values())
    if len(shared) < 2 or all(map(is_version, shared)):
        return
    classes, places = list(inner), [place for place, names in listings.items() if names & shared]
    readings: Readings = {"The outer folders": {"classFolder": level_in(parent)}}
    if len({*map(level_in, places)}) == 1:
        readings["The inner folders"] = {"classFolder": level_in(places[0])}
    if 1 < len(classes) <= _MOST_TO_EXCLUDE and not split_mentioned(file_name(parent)):
        first = next(folder for folder in classes if places[0].startswith(folder))
        readings[f"The inner folders of {first} alone"] = {"exclude": [each for each in classes if each != first]}
    raise AmbiguityError(
        f"It is unclear whether the classes are {some(classes)} or the folders inside them, {some(sorted(shared))}.",
        readings,
    )


def _check_unlabelled(parent: str, classes: list[str]) -> None:
    """The offer names the folders without their paths, as each split may have one."""
    if doubtful := [f"{name}/" for name in map(file_name, classes) if is_unlabelled(name) or is_augmented(name)]:
        raise AmbiguityError(
            f"It is unclear whether {some(doubtful)} is a class, or holds images of any class.",
            {"It is a class": {"classFolder": level_in(parent)}, "It is left out": {"exclude": doubtful}},
        )


def _check_split_names(tree: Tree, parent: str, classes: list[str]) -> None:
    """Refuses Validation_Images, and an images/ that holds only folders. A bare `train` may well be a class."""
    mentioned = splits_mentioned(map(file_name, classes))
    named = splits_named(mentioned)
    all_mention = len(classes) == len({*mentioned.values()}) > 1  # as cars_train/ and test/ do

    def is_doubtful(folder: str) -> bool:
        name = file_name(folder)
        if name.casefold() in SPLIT_WORDS:
            return all_mention
        return name in named or (is_generic(name) and len(tree.filled(folder)) > 1 and not tree.images_in(folder))

    if doubtful := list(filter(is_doubtful, classes)):
        others = sorted({*classes} - {*doubtful})
        readings: Readings = {
            "It is": {"classFolder": level_in(parent)},
            "It is not part of the dataset": {"exclude": doubtful},
        }
        if any(map(tree.filled, doubtful)):
            readings["It holds the classes"] = {"exclude": others}
        raise AmbiguityError(
            f"It is unclear whether {some(doubtful)} is a class, as {some(others, 3)} would be.", readings
        )


def _check_site(contents: Contents, parent: str) -> None:
    """A site may have one class, with a folder for each patient, whose names must not go out as classes."""
    parts = parent.split("/")[:-1]
    wrapping = [] if parts and split_mentioned(parts[-1]) else parts
    # Packing a folder wraps its contents in one more, of the archive's own name.
    archive = _ARCHIVE_ENDING.sub("", contents.files.archive_name or "")
    if wrapping and archive and plain(wrapping[0]) == plain(archive):
        wrapping = wrapping[1:]
    if wrapping or any(map(is_recording, {*classes_at(contents, level_in(parent)).values()})):
        readings: Readings = {"They are classes": {"classFolder": len(parts) + 1}}
        if parts:
            readings["This site has one class"] = {"classFolder": len(parts)}
        raise AmbiguityError(
            f"It is unclear whether the folders in {parent[:-1] or 'the source'} are classes, whose names others see.",
            readings,
            nameless="It is unclear which level of folders holds the classes. Set dataset.classFolder.",
        )
