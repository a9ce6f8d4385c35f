"""Detects tables that give the classes, and tells them from stray ones."""

import re
from contextlib import suppress
from dataclasses import replace

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError
from mocnn.datasets.layouts.class_folders import class_folders, has_plain_folders
from mocnn.datasets.layouts.class_lists import lists_classes
from mocnn.datasets.layouts.columns import class_like, has_label_name, which_label
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.names import file_name, is_split_table, mentions, split_tables, table_splits
from mocnn.datasets.layouts.patterns import pattern_for
from mocnn.datasets.layouts.read import classes_at
from mocnn.images import LABELS_FILE

_WORD = re.compile(r"[^\W\d_]{3}|[^\0-\x7f]")
_OF_LABELS = re.compile("label|_classes", re.IGNORECASE)


def asked_for(contents: Contents) -> Layout | None:
    """A labels.csv overrules the folders, and so does naming a column, unless the table only labels a flat split."""
    given = contents.given
    named = [path for path in contents.paths if file_name(path).casefold() == LABELS_FILE]
    if paths := [path for path in named if not lists_classes(path, contents.files)]:
        tables = [contents.require(path, given) for path in paths]
    elif given.label_column or given.file_column or given.group_column:
        tables = [each for each in contents.tables if each.is_labelled or given.label_column]
    else:
        return None
    classes = _folder_classes(contents)
    if not tables or all(each.images.isdisjoint(classes) and agreeing(each, classes) for each in tables):
        return None
    return Layout(table=pattern_for(paths, contents.paths)) if paths else _layout(contents, contents.tables)


def label_tables(contents: Contents) -> Layout | None:
    """Finds tables that say something other than the class folders do, and are meant to."""
    if not contents.tables and not contents.faults:
        return None
    classes, meant = _folder_classes(contents), _meant(contents.tables)
    # Folders called 0 or 3f may be classes or shards, so any table that sorts their images otherwise is a rival.
    is_plain = has_plain_folders(contents) and (not classes or any(map(_WORD.search, {*classes.values()})))
    _check_faults(contents, has_classes=bool(classes), is_plain=is_plain)
    rivals = [each for each in contents.tables if each.is_labelled or class_like(each.table, each.columns)]
    others = [each for each in rivals if each.path not in meant and 2 * len(each.places) > len(classes)]
    if tables := [each for each in contents.tables if each.path in meant or (each in others and not is_plain)]:
        agree = classes and all(agreeing(each, classes) for each in tables if each in rivals)
        return None if agree else _layout(contents, tables)
    if not classes and (labelled := [each.path for each in others if each.is_labelled]):
        _join_doubt(contents, Layout(table=pattern_for(labelled, contents.paths)))
    return None


def agreeing(source: ImageTable, classes: dict[str, str]) -> ImageTable | None:
    """The table, with a label column that sorts images as these classes do, and names them for any other images."""
    options = ([column] for column in class_like(source.table, source.columns))
    variants = (replace(source, columns=replace(source.columns, labels=labels)) for labels in options)
    names = set(classes.values())
    for each in [source] if source.is_labelled else variants:
        with suppress(InputError):  # as for a cell that is no plain list
            pairs = {(label, classes.get(path)) for _, path, label in each.rows() if path and label}
            known = {label: name for label, name in pairs if name}
            others = {label for label, name in pairs if not name}
            is_one_to_one = len(pairs) - len(others) == len(known) == len({*known.values()})
            if pairs and is_one_to_one and (not others or others & names):
                return each
    return None


def _check_faults(contents: Contents, *, has_classes: bool, is_plain: bool) -> None:
    """Class folders can do without a table that can't be parsed, but not without a split whose rows are unclear."""
    for path, fault in contents.faults.items():
        if has_classes:
            is_needed = is_split_table(path) and isinstance(fault, AmbiguityError)
        else:
            is_needed = is_split_table(path) or (not is_plain and bool(mentions(path)))
        if is_needed:
            raise fault


def _join_doubt(contents: Contents, layout: Layout) -> None:
    """A table that may be a stray doesn't settle a doubt about plain folders. It is one more reading."""
    try:
        class_folders(contents)
    except AmbiguityError as error:
        readings = error.readings | {"None of the folders are classes, and a table has the labels": layout.plain()}
        raise AmbiguityError(error.doubt, readings, nameless=error.nameless) from None


def _meant(tables: list[ImageTable]) -> set[str]:
    """The tables whose names or headers say that they hold classes."""
    named = {each.path for each in tables if has_label_name(each.table) or _OF_LABELS.search(file_name(each.path))}
    return named | split_tables([each.path for each in tables])


def _folder_classes(contents: Contents) -> dict[str, str]:
    """Each image's class by its folder, if those leave no doubt."""
    with suppress(InputError):
        if (layout := class_folders(contents)) and layout.class_folder:
            return classes_at(contents, layout.class_folder)
    return {}


def _layout(contents: Contents, tables: list[ImageTable]) -> Layout:
    """Takes the tables that are meant to label images, and any other that labels more of them."""
    tables = [each for each in tables if not _describes_classes(each)] or tables
    meant = _meant(tables)
    chosen = [each for each in tables if each.path in meant and each.columns.labels]
    listed = {path for each in chosen for path in each.images}
    rest = [each for each in tables if not (each.images and each.images <= listed)]
    chosen += [each for each in rest if each.is_labelled and each not in chosen]
    for each in sorted(rest, key=lambda each: _claim_to_labels(each, meant), reverse=True):
        if not each.is_labelled and (not chosen or each.split in ("train", "validation")):
            raise which_label(each.table, each.columns, contents.given)
    layout = Layout(table=pattern_for(sorted(each.path for each in chosen), contents.paths))
    _check_splits_are_named(chosen, layout)
    return layout


def _claim_to_labels(source: ImageTable, meant: set[str]) -> tuple[bool, bool, bool, int]:
    """A refusal asks about the table that most likely has the labels. A bare list of files has no column to choose."""
    return len(source.table.header) > 1, source.split == "train", source.path in meant, len(source.images)


def _describes_classes(source: ImageTable) -> bool:
    """Whether it has one row for each class, perhaps with an icon. So may a small split."""
    label, table = source.columns.label, source.table
    return label is not None and len(table.values[label]) == table.length > 1 and not mentions(source.path)


def _check_splits_are_named(tables: list[ImageTable], layout: Layout) -> None:
    """Refuses a sample.csv beside a train.csv, unless it only repeats the others' images."""
    splits = table_splits([each.path for each in tables])
    placed = {
        each.path
        for each in tables
        if each.path in splits or each.columns.split is not None or "train" in mentions(file_name(each.path))
    }
    listed = {path for each in tables if each.path in placed for path in each.images}
    if splits and (doubtful := [each.path for each in tables if each.path not in placed and each.images - listed]):
        raise AmbiguityError(
            f"It is unclear which split {some(doubtful)} holds, as the other tables' names give theirs. To hold its "
            "images out, put `val` or `test` in its name.",
            {
                "It is not part of the dataset": {"exclude": doubtful},
                "Its labels are real, and its images train unless their folders say otherwise": layout.plain(),
            },
        )
