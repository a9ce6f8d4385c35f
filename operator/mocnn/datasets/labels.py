"""Reads classes, and perhaps groups and splits, from the tables that name a source's images."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.collection import Collection, Sample, ambiguous, invalid, some
from mocnn.datasets.columns import GROUP_NAMES, multi_label
from mocnn.datasets.files import Files
from mocnn.datasets.folders import split_in
from mocnn.datasets.locator import Locator
from mocnn.datasets.names import common_folder, file_name, folder_of, plain, split_mentioned, split_named
from mocnn.datasets.table_search import LabelTable
from mocnn.datasets.tables import Row, Table, read_text
from mocnn.documents.dataset import SPLITS, Split
from mocnn.images import LABELS_FILE, is_image

_CLASS_LISTS = ("classes.txt", "class_names.txt", "classnames.txt", "labels.txt", "label_names.txt", "synsets.txt")


def read_labels(tables: list[LabelTable], files: Files[Any], locator: Locator, spec: DatasetSpec) -> Collection:
    paths = [each.table.path for each in tables]
    collection = Collection([], files.read, tables=[*paths])
    class_lists = [path for path in locator.paths if file_name(path).casefold() in _CLASS_LISTS]
    wrapping, merged = common_folder(paths), _Merged()
    for each in tables:
        given = _split_among_several(each, wrapping) if len(tables) > 1 else None
        class_names = _class_names(each, class_lists, files, collection)
        for row, sample in labelled_rows(each, locator, collection, given):
            merged.add(sample._replace(label=class_names.get(sample.label, sample.label)), each.table, row)
    collection.samples = list(merged.samples.values())

    _note_columns(tables, spec, collection)
    collection.caveat("{} images are listed in two splits, and were kept only in the held-out one", merged.crossing)
    unlisted = [path for path in locator.paths if is_image(path) and path not in merged.samples]
    collection.note(f"{{}} images have no label in {some(paths, 3)} and were left out", unlisted)
    labels = sorted({sample.label for sample in collection.samples} - {*(spec.exclude_labels or ())})
    _check_numbers(labels)
    if not spec.label_column:
        _check_combinations(labels)
    return collection


class _Merged:
    """One sample for each image, however often the tables list it."""

    def __init__(self) -> None:
        self.samples: dict[str, Sample] = {}
        self.crossing: list[str] = []
        self._first_table: dict[str, str] = {}

    def add(self, sample: Sample, table: Table, row: Row) -> None:
        before = self.samples.setdefault(sample.path, sample)
        first_table = self._first_table.setdefault(sample.path, table.path)
        if before.label != sample.label and first_table == table.path:
            raise multi_label(f"{table.where(row)}: {sample.path} is listed before with another class")
        if before.label != sample.label:
            raise ambiguous(
                f"Two tables give {sample.path} different classes, and it is unclear which to use.",
                {f"It is {before.label!r}": {"table": first_table}, f"It is {sample.label!r}": {"table": table.path}},
            )
        if before.split != sample.split:
            self.crossing.append(sample.path)
        if before != sample:
            split = max(before.split, sample.split, key=SPLITS.index)
            self.samples[sample.path] = sample._replace(split=split, group=before.group or sample.group)


def _split_among_several(source: LabelTable, wrapping: str) -> Split | None:
    """By the table's name, or else by its folder's."""
    folders = folder_of(source.table.path).removeprefix(wrapping).split("/")
    return source.split or next(filter(None, map(split_mentioned, folders)), None)


def labelled_rows(
    source: LabelTable,
    locator: Locator,
    collection: Collection,
    given: Split | None = None,
    split_of: Callable[[str], Split | None] = split_named,
) -> Iterator[tuple[Row, Sample]]:
    """A row's split is in its column, or else is `given`, or else is named by a folder on the way from the table."""
    table, columns = source
    for row in table.rows():
        cell, label = row.cells[columns.file], columns.label(table, row)
        group = "" if columns.group is None else row.cells[columns.group]
        if "\n" in cell + label + group:
            raise invalid(f"{table.where(row)}: a cell spans lines. Is a quote left open?")
        if not cell or (not label and len(columns.labels) == 1):
            raise invalid(
                f"{table.where(row)}: the {'label' if cell else 'file'} is empty. Fill it in or remove the row."
            )
        is_inside = columns.file == table.image_column
        matches = [cell] if is_inside else locator.find(cell, table.path)
        if len(matches) > 1:
            raise invalid(f"{table.where(row)}: {cell} could be {some(sorted(matches))}. Give its path.")
        if locator.is_excluded(matches[0] if matches else cell):
            continue
        if not matches:
            collection.skipped.append(f"{cell}: not found ({table.where(row)})")
            continue
        (path,) = matches
        label = label if columns.labels else file_name(folder_of(path))
        if columns.split is not None:
            if not (split := split_of(row.cells[columns.split])):
                raise invalid(f"{table.where(row)}: the split is {row.cells[columns.split]!r}. Use train, val or test.")
        else:
            way = [] if is_inside else posixpath.relpath(f"/{path}", f"/{folder_of(table.path)}").split("/")[:-1]
            split = given or split_in(way, label, split_of) or "train"
        if label:  # a one-hot row may mark nothing
            yield row, Sample(path, sys.intern(label), split, group)


def _note_columns(tables: list[LabelTable], spec: DatasetSpec, collection: Collection) -> None:
    unused = {table.header[column] for table, columns in tables for column in columns.unused(table)}
    if unused:
        collection.notes.append(f"These columns were not used: {some(sorted(unused))}.")
    groups = {table.header[columns.group] for table, columns in tables if columns.group is not None}
    if not spec.group_column and (guessed := sorted(name for name in groups if plain(name) not in GROUP_NAMES)):
        collection.groups_are_declared = False
        collection.notes.append(f"Images with the same {guessed[0]} stay on one side of each split.")


def _class_names(
    source: LabelTable, class_lists: list[str], files: Files[Any], collection: Collection
) -> dict[str, str]:
    """What each number stands for, by a classes.txt beside a list, or above it."""
    table, columns = source
    lists = [path for path in class_lists if table.path.startswith(folder_of(path)) and path != table.path]
    if not lists or len(columns.labels) != 1 or file_name(table.path).casefold() == LABELS_FILE:
        return {}
    numbers = {row.cells[columns.labels[0]] for row in table.rows()} - {""}
    if not all(number.isdecimal() for number in numbers):
        return {}
    path = max(lists, key=lambda path: (path.count("/"), -_CLASS_LISTS.index(file_name(path).casefold())))
    lines = [line.strip() for line in read_text(path, files).splitlines() if line.strip()]
    if all(numbered := [re.fullmatch(r"(\d+)[\s,;:]+(.+)", line) for line in lines]):
        names = {int(match[1]): match[2] for match in numbered if match}
    else:
        names = dict(enumerate(lines))
    if unknown := sorted(number for number in numbers if int(number) not in names):
        raise invalid(
            f"{table.path} has the class {unknown[0]}, which {path} lacks: its {len(lines)} lines count from 0. "
            "To count otherwise, begin each line with its number."
        )
    if len(lines) > len(numbers) and "0" not in numbers and source.split == "train" and not all(numbered):
        raise invalid(
            f"{table.path} never uses the class 0, so it is unclear whether the lines of {path} count from 0. "
            "Begin each line with its number."
        )
    if path not in collection.tables:
        collection.tables.append(path)
    return {number: names[int(number)] for number in numbers}


def _check_numbers(labels: list[str]) -> None:
    spellings = defaultdict(list)
    for label in labels:
        if re.fullmatch(r"[-+]?\d+([.,]\d+)?", label):
            spellings[Decimal(label.replace(",", "."))].append(label)
    if twins := [label for same in spellings.values() if len(same) > 1 for label in same]:
        raise invalid(f"These classes differ only in how a number is written: {some(twins)}. Spell them alike.")


def _check_combinations(labels: list[str]) -> None:
    """Refuses `cat|dog` beside `cat` and `dog`. With a space it takes two, as `orange juice` may be a third class."""
    known = set(labels)
    for separator, fewest in (("|", 1), (";", 1), (",", 1), (" ", 2)):
        parts = {label: [part.strip(" []'\"") for part in label.split(separator)] for label in labels}
        combined = [label for label in labels if len(parts[label]) > 1 and known.issuperset(parts[label])]
        if separator == "|":
            combined = [label for label in labels if len(parts[label]) > 1]
        if len(combined) >= fewest:
            raise multi_label(f"Some labels combine others, as {combined[0]!r} does")
