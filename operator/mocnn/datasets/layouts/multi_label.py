"""Detects that tables give an image several labels, and asks where they only may."""

import re

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.datasets.classes import check_remaining, list_classes
from mocnn.datasets.collection import AmbiguityError, Collection, split_label
from mocnn.datasets.layouts.cells import SEPARATORS, combinations, find_separator, is_list, look_combined
from mocnn.datasets.layouts.columns import ANY_NUMBER, has_label_name
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.read import tables_of

_SEVERAL_NAMES = re.compile(r"""[\[{(].*["'],? ?["']""")  # as Label Studio writes two choices, and pandas any list


def several_labels(contents: Contents, layout: Layout) -> Layout:
    """Returns the settings to add to a layout that says where the classes are."""
    if layout.multi_label is False:
        return Layout()
    if layout.label_separator:
        return Layout(multi_label=True)
    tables = tables_of(contents, layout)[0]
    cells = _without_excluded({cell for each in tables for cell in _cells(each)} - {""}, layout.exclude_labels or [])
    if not (layout.multi_label or any(map(_marks_several, tables)) or _hold_several(cells, contents.given)):
        return Layout()
    return Layout(multi_label=True, label_separator=_separator(cells, tables))


def check_tags(collection: Collection, *, whole: bool) -> None:
    """Cells such as `clear primary` may be classes, and are read so if that works. They may also be tags."""
    labels = {sample.label for sample in collection.samples}
    if not look_combined(labels):
        return
    doubt = f"Labels such as {max(sorted(labels), key=len)[:200]!r} may each be several."
    if whole:
        try:
            check_remaining(list_classes(collection.samples, whole=True), collection.samples, collection)
        except InputError as error:
            raise AmbiguityError(f"{doubt} {error.message}", ANY_NUMBER) from None
    collection.notes.append(f"{doubt} Each was read as one class. To split them, set dataset.multiLabel.")


def _cells(source: ImageTable) -> set[str]:
    if source.columns.label is None:
        return set()
    return {source.columns.cell(source.table, cell) for cell in source.table.values[source.columns.label]}


def _without_excluded(cells: set[str], excluded: list[str]) -> set[str]:
    """One that is part of another cell stays, as it may show that cell to be a combination."""
    kept = cells - {*excluded}
    return kept | {name for name in cells - kept if any(name in cell for cell in kept)}


def _separator(cells: set[str], tables: list[ImageTable]) -> str | None:
    separator = find_separator(cells)
    if not separator or separator == "|" or combinations(cells, separator):
        return separator
    if any(map(_repeats_images, tables)):  # with a row for each label, it is most likely part of a name
        return None
    if separator == " " and not look_combined(cells):
        raise AmbiguityError(
            f"It is unclear whether the spaces in labels such as {max(sorted(cells), key=len)[:200]!r} part classes.",
            {"Each word is a class": {"labelSeparator": " "}, "They are part of the names": {"labelSeparator": "|"}},
        )
    return separator


def _marks_several(source: ImageTable) -> bool:
    """Beside a column such as `target`, the other marks may be mere facts. Reading then asks."""
    is_one_hot = source.columns.is_one_hot and not has_label_name(source.table)
    return is_one_hot and any(len(split_label(label or "")) > 1 for _, _, label in source.rows())


def _hold_several(cells: set[str], given: Layout) -> bool:
    """A column that the user named holds whole classes, unless it holds lists."""
    if any(map(_SEVERAL_NAMES.match, cells)) or ("[]" in cells and all(map(is_list, cells))):
        return True
    for separator in () if given.label_column else SEPARATORS:
        combined = combinations(cells, separator)
        if combined and (separator in "|;" or is_list(combined[0])):
            return True
        if separator == "|":
            combined = sorted(cell for cell in cells if separator in cell)
        # With a space it takes two, as `orange juice` may well be a third class.
        if len(combined) > (separator == " "):
            raise AmbiguityError(
                f"It is unclear whether {combined[0][:200]!r} is one class, or combines several.",
                ANY_NUMBER | {"Each cell is one class": {"multiLabel": False}},
            )
    return False


def _repeats_images(source: ImageTable) -> bool:
    """Whether some image has rows that differ in their labels."""
    pairs = {(path, label) for _, path, label in source.rows() if path}
    return len(pairs) > len({path for path, _ in pairs})
