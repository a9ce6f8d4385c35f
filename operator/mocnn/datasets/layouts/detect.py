"""Finds a source's layout, by trying each known one."""

import re
from collections.abc import Callable

from mocnn.api.dataset import LONGEST_TEXT, Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings, invalid
from mocnn.datasets.layouts.class_folders import class_folders, class_level, no_class_folders
from mocnn.datasets.layouts.columns import GROUP_NAMES, column_set, which_label
from mocnn.datasets.layouts.companions import check_boxes, check_masks
from mocnn.datasets.layouts.contents import Contents, looks_like_table
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.label_tables import asked_for, label_tables
from mocnn.datasets.layouts.multi_label import several_labels
from mocnn.datasets.layouts.names import file_name, folder_of, plain
from mocnn.datasets.layouts.read import tables_of
from mocnn.datasets.layouts.side_tables import side_tables
from mocnn.datasets.layouts.tree import Tree

_TEACHABLE_MACHINE = r"^(.+)-!-[0-9]+[.]"


def teachable_machine(contents: Contents) -> Layout | None:
    """Finds a project file of Teachable Machine, whose images have names like `cat-!-0.jpg`."""
    is_flat = len({*map(folder_of, contents.images)}) == 1
    is_named = is_flat and all(re.match(_TEACHABLE_MACHINE, file_name(path)) for path in contents.images)
    return Layout(class_from_name=_TEACHABLE_MACHINE) if is_named else None


DETECTORS: dict[str, Callable[[Contents], Layout | None]] = {
    "the folders": class_folders,
    "the labels in a table": label_tables,
    "the files' names": teachable_machine,
}
"""Each says where the classes are, returns None, or refuses. A refusal stands unless a later one has a verdict."""


def detect(contents: Contents) -> Layout:
    """Completes the user's settings to a layout that says all that reading needs."""
    layout = contents.given
    if not (layout.table or layout.class_folder or layout.class_from_name):
        layout = _with(layout, asked_for(contents) or _only_match(contents))
    layout = _with(layout, several_labels(contents, layout))
    if layout.exclude != []:
        listed = {path for each in tables_of(contents, layout)[0] for path in each.images}
        check_masks(Tree(filter(listed.__contains__, contents.images)) if layout.table else contents.tree)
    return _with_columns(contents, _with(layout, side_tables(contents, layout)))


def _only_match(contents: Contents) -> Layout:
    matches: dict[str, Layout] = {}
    refusal = None
    for name, detector in DETECTORS.items():
        try:
            if layout := detector(contents):
                matches[name], refusal = layout, None
        except InputError as error:
            refusal = error
    readings: Readings = {name.capitalize(): layout.plain() for name, layout in matches.items()}
    if isinstance(refusal, AmbiguityError):
        raise AmbiguityError(refusal.doubt, refusal.readings | readings, nameless=refusal.nameless)
    if refusal:
        raise AmbiguityError(refusal.message, readings) if readings else refusal
    if len(matches) > 1:
        raise AmbiguityError(f"It is unclear whether the classes are {' or '.join(matches)}.", readings)
    return next(iter(matches.values()), None) or _last_resort(contents)


def _last_resort(contents: Contents) -> Layout:
    """Says what is most likely wrong. A folder of one class will do for a site, or to evaluate a model on."""
    if faults := list(contents.faults.values()):
        raise faults[0]
    if found := [each for each in contents.tables if len(each.table.header) > 1]:
        raise which_label(found[0].table, found[0].columns, contents.given)
    check_boxes(contents.paths)
    if level := class_level(contents):
        return Layout(class_folder=level)
    tables = list(filter(looks_like_table, contents.texts))
    raise no_class_folders(
        contents.tree, f"No rows of these images were found in {some(tables, 3)}. " if tables else ""
    )


def _with_columns(contents: Contents, layout: Layout) -> Layout:
    """Names each column for which one name serves all the tables, and checks those that the user named."""
    tables = [each for kind in tables_of(contents, layout) for each in kind]
    for setting in ("fileColumn", "labelColumn", "groupColumn", "splitColumn"):
        names = {name for each in tables if (name := _column_names(each).get(setting))}
        if given := layout.plain().get(setting):
            _check_column(tables, given)
        elif len(names) == 1:
            named = _with(layout, Layout.model_validate({setting: names.pop()}))
            if all(contents.require(each.path, named).columns == each.columns for each in tables):
                layout = named
    return layout


def _column_names(source: ImageTable) -> dict[str, str]:
    header, columns = source.table.header, source.columns
    # Patients are kept together where that is possible. Naming their column would insist on it.
    is_declared = columns.group is not None and plain(header[columns.group]) in GROUP_NAMES
    places = {
        "fileColumn": columns.file,
        "labelColumn": columns.label,
        "groupColumn": columns.group if is_declared else None,
        "splitColumn": columns.split,
    }
    names = {setting: header[place] for setting, place in places.items() if place is not None}
    return {setting: name for setting, name in names.items() if plain(name) and len(name) <= LONGEST_TEXT}


def _check_column(tables: list[ImageTable], name: str) -> None:
    if not tables:
        raise invalid("The settings name a column, but no table lists these images.")
    if all(column_set(each.table, name) is None for each in tables):
        raise invalid(f"{tables[0].path} has no column `{name}`. Its columns are {some(tables[0].table.header, 30)}.")


def _with(layout: Layout, more: Layout) -> Layout:
    return Layout.model_validate(more.plain() | layout.plain())
