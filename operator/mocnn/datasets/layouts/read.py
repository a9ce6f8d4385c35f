"""Reads a source as a layout says."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

from mocnn.api.dataset import Layout
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Collection, Sample, classes_of, invalid, split_label
from mocnn.datasets.layouts.columns import ANY_NUMBER, GROUP_NAMES, which_label
from mocnn.datasets.layouts.companions import sidecars
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.names import common_folder, file_name, folder_of, is_unlabelled, plain, table_splits
from mocnn.datasets.layouts.prefixes import NAME_BEFORE_NUMBER
from mocnn.datasets.layouts.table import Row
from mocnn.images import is_image

_CROSSING = "{} images are listed in two splits, and were kept only in the held-out one"


def read(contents: Contents, layout: Layout) -> Collection:
    """Folders, names or tables give the classes. Side tables then add to what those say."""
    collection = Collection([], contents.files.read, layout=layout, multi_label=bool(layout.multi_label))
    tables, sides = tables_of(contents, layout)
    _note_tables(collection, [*tables, *sides], layout)
    if layout.class_folder:
        samples = _by_folders(contents, layout.class_folder, collection)
    elif layout.class_from_name:
        samples = _by_names(contents, layout.class_from_name)
    else:
        samples = _by_tables(contents, tables, collection)
    if sides:
        _add_sides(contents, sides, samples, collection)
    collection.samples = list(samples.values())
    _note_unmarked(collection, tables)

    # An image beside class folders has most likely been mislaid. One anywhere else is just unlabelled.
    parents = _parents(contents, layout.class_folder) if layout.class_folder else {}
    unlabelled = []
    for path in (path for path in contents.images if path not in samples):
        if parents.get(folder_of(path)):
            collection.skipped.append(f"{path}: not in a class folder")
        else:
            unlabelled.append(path)
    lack = f"label in {some([each.path for each in tables], 3)}" if tables else "class"
    collection.note(f"{{}} images have no {lack} and were left out", unlabelled)
    return collection


def tables_of(contents: Contents, layout: Layout) -> tuple[list[ImageTable], list[ImageTable]]:
    """The tables of labels, and the side tables. Only a test split may go without labels, as a competition's does."""
    tables = contents.matching(layout.table, layout)
    labelled = [each for each in tables if each.is_labelled]
    for each in sorted(tables, key=lambda each: each.split != "train"):
        if not each.is_labelled and (not labelled or each.split in ("train", "validation")):
            raise which_label(each.table, each.columns, layout)
    return labelled, contents.matching(layout.side_table, layout)


def classes_at(contents: Contents, level: int) -> dict[str, str]:
    """The class of each image that lies in a folder at this level."""
    folders = (folder for each in _parents(contents, level).values() for folder in each)
    names = {folder: file_name(folder) for folder in folders}
    return {path: name for folder, name in names.items() for path in contents.tree.images_below(folder)}


def _parents(contents: Contents, level: int) -> dict[str, list[str]]:
    """The class folders, by the folder that holds them. In test/images/cat/, that is images/ even at level 2."""
    parents = [""]
    for _ in range(level - 1):
        parents = [folder for parent in parents for folder in contents.tree.filled(parent)]
    return {parent: contents.tree.filled(parent) for parent in (p and contents.splits.undoubled(p) for p in parents)}


def _by_folders(contents: Contents, level: int, collection: Collection) -> dict[str, Sample]:
    tree, splits, top = contents.tree, contents.splits, contents.tree.top()
    around = {each: splits.split_of(top, parent) for parent, held in _parents(contents, level).items() for each in held}
    if not around:
        raise invalid(f"All {len(contents.images):,} images lie outside the folders at level {level}.")
    inside = {
        folder: {path: splits.split_of(folder, folder_of(path)) or "train" for path in tree.images_below(folder)}
        for folder in around
    }
    # Folders inside a class are splits if they divide one. Otherwise test1/ and test2/ are just two sittings.
    divides = any({"train"} < {*each.values()} for each in inside.values())
    samples = {
        path: Sample(path, sys.intern(file_name(folder)), outer or (inner if divides else "train"))
        for folder, outer in around.items()
        for path, inner in inside[folder].items()
    }

    depth = min(folder.count("/") for folder in around)
    others = {path for path in contents.paths if path.count("/") >= depth and path[-1] != "/" and not is_image(path)}
    boxes = sidecars(contents.paths)
    collection.note("{} files of boxes or captions were not used, as each whole image has its folder's class", boxes)
    collection.note("{} files have no image extension and were left out", sorted(others - {*boxes, *collection.tables}))
    return samples


def _by_names(contents: Contents, pattern: str) -> dict[str, Sample]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise invalid(f"dataset.classFromName is not a regular expression: {error}.") from None
    if not expression.groups:
        raise invalid(f"dataset.classFromName needs brackets around the class, as in {NAME_BEFORE_NUMBER}")
    top, samples = common_folder(contents.images), {}
    for path in contents.images:
        if (match := expression.search(file_name(path))) and (label := match[1]):
            split = contents.splits.split_of(top, folder_of(path), label)
            samples[path] = Sample(path, sys.intern(label), split or "train")
    if not samples:
        raise invalid(f"dataset.classFromName matches the name of no image, such as {some(contents.images, 3)}.")
    return samples


def _by_tables(contents: Contents, tables: list[ImageTable], collection: Collection) -> dict[str, Sample]:
    """A row's split is in its column, or else is its table's, or else is a folder on the way from the table."""
    splits = table_splits([each.path for each in tables]) if len(tables) > 1 else {}
    samples: dict[str, Sample] = {}
    origins: dict[str, str] = {}
    crossing: list[str] = []
    for each in tables:
        labels_in = Counter(folder for folder, _ in {(folder_of(path or ""), label) for _, path, label in each.rows()})
        for row, sample in _samples(contents, each, collection.skipped):
            if not sample.label and not collection.multi_label:
                if each.columns.is_one_hot:  # its row may mark nothing
                    continue
                raise _not_one(f"{each.table.where(row)}: the label is empty. Fill it in or remove the row")
            before, origin = samples.get(sample.path, sample), origins.setdefault(sample.path, each.path)
            if before.label != sample.label and origin == each.path:
                if not collection.multi_label:
                    raise _not_one(
                        f"{each.table.where(row)}: {sample.path} is listed before with another class. Keep one"
                    )
                samples[sample.path] = before.with_labels(before.labels + sample.labels)
            elif before.label != sample.label and not (sample.label and {*sample.labels} < {*before.labels}):
                raise AmbiguityError(
                    f"Two tables give {sample.path} different classes, and it is unclear which to use.",
                    {
                        f"It is {some(before.labels)!r}": {"exclude": [each.path]},
                        f"It is {some(sample.labels)!r}": {"exclude": [origin]},
                    },
                )
            folder = folder_of(sample.path)  # one that holds several classes is named after none of them
            by_folder = contents.splits.split_of(
                folder_of(each.path), folder, sample.label if labels_in[folder] == 1 else ""
            )
            split = each.split_in(row) or splits.get(each.path) or by_folder or "train"
            _merge(samples, sample._replace(split=split), crossing)
    collection.caveat(_CROSSING, crossing)
    return samples


def _add_sides(contents: Contents, sides: list[ImageTable], samples: dict[str, Sample], collection: Collection) -> None:
    """A side table never changes an image's class. It labels other images only if it knows the classes' names."""
    paths, classes = [each.path for each in sides], classes_of(samples.values())
    splits, top = table_splits(paths), contents.tree.top()
    listed: dict[str, Sample] = {}
    crossing: list[str] = []
    missing: list[str] = []
    for each in sides:
        knows_classes = any(not classes.isdisjoint(split_label(label or "")) for _, _, label in each.rows())
        for row, sample in _samples(contents, each, missing):
            split = each.split_in(row) or splits.get(each.path)
            if known := samples.get(sample.path):
                _merge(listed, sample._replace(label=known.label, split=split or "train"), crossing)
            elif knows_classes and (sample.label or collection.multi_label):
                if collection.multi_label and (before := listed.get(sample.path)):
                    listed[sample.path] = before.with_labels(before.labels + sample.labels)
                split = split or contents.splits.split_of(top, folder_of(sample.path))
                _merge(listed, sample._replace(split=split or "train"), crossing)
    if not listed.keys().isdisjoint(samples):
        unlisted = [path for path in samples if path not in listed]
        collection.note(f"{{}} images are not in {some(paths, 3)}, and go by their folders", unlisted)
    collection.caveat(_CROSSING, crossing)
    collection.note("{} rows name no file", missing)
    for sample in listed.values():
        _merge(samples, sample, [])


def _samples(contents: Contents, source: ImageTable, missing: list[str]) -> Iterator[tuple[Row, Sample]]:
    """The samples have no split yet. A row whose file is not there goes to `missing`."""
    table, columns = source.table, source.columns
    for row, path, label in source.rows():
        cell, group = row.cells[columns.file], "" if columns.group is None else row.cells[columns.group]
        if "\n" in cell + (label or "") + group:
            raise invalid(f"{table.where(row)}: a cell spans lines. Is a quote left open?")
        if not cell:
            raise invalid(f"{table.where(row)}: the file is empty. Fill it in or remove the row.")
        if label is None or contents.is_excluded(path or cell):
            continue
        if len(marked := split_label(label)) > 1 and not columns.multi_label:
            raise _not_one(f"{table.where(row)} marks {some(marked)}. Name the column to learn in dataset.labelColumn")
        if path:
            yield row, Sample(path, label, group=group)
        else:
            missing.append(f"{cell}: not found ({table.where(row)})")


def _not_one(advice: str) -> AmbiguityError:
    return AmbiguityError(f"{advice}, unless this is a multi-label dataset.", ANY_NUMBER)


def _merge(samples: dict[str, Sample], sample: Sample, crossing: list[str]) -> None:
    before = samples.setdefault(sample.path, sample)
    if before.split != sample.split:
        crossing.append(sample.path)
    if before != sample:
        samples[sample.path] = before.merged(sample)


def _note_unmarked(collection: Collection, tables: list[ImageTable]) -> None:
    one_hot = (each for each in tables if each.columns.is_one_hot)
    names = {each.table.header[column] for each in one_hot for column in each.columns.labels}
    unmarked = sorted(name for name in names - classes_of(collection.samples) if not is_unlabelled(name))
    collection.note("{} classes have a column but no image, and were left out", unmarked)


def _note_tables(collection: Collection, tables: list[ImageTable], layout: Layout) -> None:
    needed = (path for each in tables for path in (each.path, *each.table.needs, each.class_list) if path)
    collection.tables = list(dict.fromkeys(needed))
    if unused := {each.table.header[column] for each in tables for column in each.columns.unused(each.table)}:
        collection.notes.append(f"These columns were not used: {some(sorted(unused))}.")
    groups = {each.table.header[each.columns.group] for each in tables if each.columns.group is not None}
    if not layout.group_column and (guessed := sorted(name for name in groups if plain(name) not in GROUP_NAMES)):
        collection.groups_are_declared = False
        collection.notes.append(f"Images with the same {guessed[0]} stay on one side of each split.")
