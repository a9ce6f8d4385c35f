"""Works out which of a table's columns hold the file, the label, the group and the split."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from statistics import fmean

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings, invalid
from mocnn.datasets.layouts.cells import labels_in, look_combined
from mocnn.datasets.layouts.names import is_unlabelled, plain, split_mentioned, split_named, splits_mentioned, words
from mocnn.datasets.layouts.table import Row, Table
from mocnn.documents.dataset import Split

# In order of preference, and with case and punctuation ignored.
FILE_NAMES = ("file", "filename", "filepath", "path", "image", "imagepath", "imagename")
LABEL_NAMES = ("label", "class", "category")
GROUP_NAMES = ("group", "groupid")
SPLIT_NAMES = ("split", "set", "subset")
ID_NAMES = ("imageid", "id")
_MORE_LABEL_NAMES = (
    "labels",
    "classname",
    "labelname",
    "classid",
    "labelid",
    "categoryid",
    "target",
    "choice",
    "predictionstring",
)
_KIND_NAMES = ("breed", "diagnosis", "disease", "dx", "species")
_BOXES_NAME, _BOXES_OF_ONE_CLASS = "predictionstring", re.compile(r"(\S+)( \d+){4}( \1( \d+){4})* ?")
"""Kaggle's ImageNet gives an image's class only in front of each of its boxes."""
_SUBJECT_NAMES = ("patientid", "patient", "subjectid", "lesionid", "videoid", "clipid")
_REMARK_NAMES = {"note", "notes", "comment", "comments", "remarks", "index", "unnamed0"}
_CREDIT_NAMES = {"author", "copyright", "credit", "licence", "license", "photographer"}
_BOX_NAMES = {"xmin", "x1", "xcenter", "bbox", "bboxes", "boxes", "objects"}

_ROWS_TRIED = 50
_FEWEST_GROUPS = 3
_MOST_SPLIT_SPELLINGS = 6
_MOST_STRAY_SHARE = 0.1
_MARK_WORDS = {"true": True, "false": False, "": False}
_ANSWERS = {"yes": True, "x": True, "no": False}
_MARK_NUMBERS: dict[float, bool] = {1: True, 0: False}
_DECIMAL_COMMA = re.compile(r",00?$")
_SIGNS = {"-1", "1", "+1", "-1.0", "1.0"}  # as in CelebA. Beside a 0, a -1 would mean "unsure"

ANY_NUMBER: Readings = {"An image has any number of classes": {"multiLabel": True}}


@dataclass(frozen=True)
class Columns:
    """These are the places in a row that hold each thing."""

    file: int
    labels: list[int]
    """One column, or one for each class if the table is one-hot. Empty if the table doesn't say."""
    group: int | None = None
    split: int | None = None
    multi_label: bool = False
    separator: str | None = None
    """What parts the classes in a cell, if there may be several."""
    is_one_hot: bool = False

    @property
    def label(self) -> int | None:
        """The one column whose cells name the classes, if there is one."""
        return self.labels[0] if self.labels and not self.is_one_hot else None

    def unused(self, table: Table) -> list[int]:
        used = {self.file, self.group, self.split, *self.labels}
        return [column for column, name in enumerate(table.header) if name and column not in used]

    def cell(self, table: Table, text: str) -> str:
        """What a cell of the one label column says."""
        text = text.replace("\0", "")  # fixed-width exports pad with it
        has_boxes = table.header[self.labels[0]].casefold() == _BOXES_NAME
        return boxes[1] if has_boxes and (boxes := _BOXES_OF_ONE_CLASS.fullmatch(text)) else text

    def classes(self, table: Table, row: Row) -> list[str] | None:
        """None if the row says that nobody has labelled its image, for which Roboflow has a column."""
        if self.is_one_hot:
            marked = [table.header[column] for column in self.labels if _answer(row.cells[column])]
            return [name for name in marked if not is_unlabelled(name)] or (None if marked else [])
        cell = self.cell(table, row.cells[self.labels[0]])
        try:
            return labels_in(cell, self.separator) if self.multi_label else [cell]
        except InputError as error:
            raise invalid(f"{table.where(row)}: {error.message}") from None


def detection(evidence: str) -> InputError:
    return invalid(
        f"{evidence}, so this is a dataset for object detection or segmentation. mocnn gives each whole image one "
        "class. Export it for classification, or crop the objects into class folders."
    )


def is_header(cells: list[str], layout: Layout) -> bool:
    names = set(map(plain, cells))
    files = [plain(layout.file_column or "file"), *FILE_NAMES, *ID_NAMES]
    labels = [plain(layout.label_column or "label"), *LABEL_NAMES, *_MORE_LABEL_NAMES]
    if len(cells) > 2 and plain(cells[0]) in FILE_NAMES and all(cell.strip().isdecimal() for cell in cells[1:]):
        return True  # of a one-hot table, whose classes are numbers
    # A number names a column of a table that has no header.
    return any(name in names and not name.isdigit() for name in files) and any(name in names for name in labels)


def column_named(table: Table, spellings: tuple[str, ...]) -> int | None:
    names = list(map(plain, table.header))
    spelling = next((spelling for spelling in spellings if spelling in names), None)
    if spelling and names.count(spelling) > 1:
        raise invalid(f"{table.path} has more than one `{spelling}` column.")
    return names.index(spelling) if spelling else None


def column_set(table: Table, setting: str | None) -> int | None:
    return column_named(table, (plain(setting),)) if setting else None


def file_column(table: Table, layout: Layout, names_image: Callable[[str], bool]) -> int | None:
    """None if the table is not about these images."""
    if (column := _first(column_set(table, layout.file_column), table.image_column)) is not None:
        return column
    rows = list(islice(table.rows(), _ROWS_TRIED))
    # Different images are counted, as the labels 0 and 1 may happen to name two.
    found = [len({*filter(names_image, cells)}) for cells in zip(*(row.cells for row in rows), strict=True)]
    for spellings in (FILE_NAMES, ID_NAMES):
        if (column := column_named(table, spellings)) is not None and found and found[column]:
            return column
    named = [
        column for column in range(len(found)) if table.header[column] and "mask" not in plain(table.header[column])
    ]
    best = max(named, key=found.__getitem__, default=None)
    return best if best is not None and found[best] > len(rows) / 2 else None


def find_columns(table: Table, file: int, layout: Layout) -> Columns:
    """A column is the one that the layout names, or else the one that is called so."""
    label = column_set(table, layout.label_column)
    group = _first(column_set(table, layout.group_column), _groups(table), _subjects(table, file))
    split = _first(column_set(table, layout.split_column), column_named(table, SPLIT_NAMES), _split_like(table))
    columns = Columns(file, [], group, split, bool(layout.multi_label), layout.label_separator)
    if layout.label_column:
        labels, marks = [] if label is None else [label], []
    else:
        marks = _one_hot_columns(table, columns)
        labels = marks or _label_columns(table, columns)
        _check_boxes(table, file, labels)
    group, split = (None if labels == [column] else column for column in (group, split))
    if len(labels) == 1 and not any(table.values[labels[0]]):  # left for a competition's entrants to fill in
        labels = []
    return replace(columns, labels=labels, group=group, split=split, is_one_hot=bool(marks) or len(labels) > 1)


def has_label_name(table: Table) -> bool:
    """Whether a column is called as classes are."""
    return not {*LABEL_NAMES, *_MORE_LABEL_NAMES, *_KIND_NAMES}.isdisjoint(map(plain, table.header))


def class_like(table: Table, columns: Columns) -> list[int]:
    """The unused columns whose values repeat, as classes do."""
    return [column for column in _other_columns(table, columns) if 1 < len(table.values[column]) <= table.length / 2]


def splits_in(table: Table, column: int) -> dict[str, Split | None]:
    """What each value says. True is the split in the column's name, or else validation. Not training means test."""
    name, values = table.header[column], table.values[column]
    marks = {value: _answer(value) for value in values}
    if None in marks.values() or plain(name) in SPLIT_NAMES:  # a 1 under `split` could be any
        return {**splits_mentioned(filter(split_named, values))}
    marked = split_mentioned(name) or "validation"
    return {value: marked if mark else "test" if marked == "train" else None for value, mark in marks.items()}


def which_label(table: Table, columns: Columns, layout: Layout) -> InputError:
    """The refusal of a table that names the images, but has no column that is plainly their class."""
    if not table.length:
        return invalid(f"{table.path} has no rows under its header. Add one for each image.")
    others = _other_columns(table, columns)
    marks = _mostly_marks(table, others)
    stray = _stray_mark(table, marks, 1) if layout.multi_label else _stray_mark(table, others, _MOST_STRAY_SHARE)
    if stray and not layout.label_column:
        return invalid(f"{stray}. The other rows mark each class with 0 or 1. Correct it or remove the row.")
    missing = f"no filled column `{layout.label_column or 'label'}`"
    problem = f"{table.path} has {missing}. Its columns are {some(table.header, 30)}."
    names = [table.header[column] for column in class_like(table, replace(columns, split=None))]
    names = [name for name in names if plain(name) not in SPLIT_NAMES][:10]
    readings: Readings = {"Each column of marks is a class": {"multiLabel": True}} if len(marks) > 1 else {}
    for name in (table.header[column] for column in others if look_combined(table.values[column])):
        readings[f"Column {name} holds any number of classes"] = {"labelColumn": name, "multiLabel": True}
    readings |= {f"Column {name}": {"labelColumn": name} for name in names}
    if not readings:
        return invalid(f"{problem} Add one, or name the one that holds the class in dataset.labelColumn.")
    return AmbiguityError(f"{problem} It is unclear which holds the class.", readings)


def _first(*columns: int | None) -> int | None:
    return next((column for column in columns if column is not None), None)


def _groups(table: Table) -> int | None:
    """In a one-hot table of photos, `group` may well be a class."""
    column = column_named(table, GROUP_NAMES)
    return None if column is None or (_holds_marks(table, column) and not has_label_name(table)) else column


def _subjects(table: Table, file: int) -> int | None:
    column = column_named(table, _SUBJECT_NAMES)
    return column if column is not None and column != file and len(table.values[column]) >= _FEWEST_GROUPS else None


def _split_like(table: Table) -> int | None:
    """A column of any name that holds only splits, or that asks for one, as is_valid does."""
    for column, (name, values) in enumerate(zip(table.header, table.values, strict=True)):
        if len(values) > _MOST_SPLIT_SPELLINGS or plain(name) in (*LABEL_NAMES, *_MORE_LABEL_NAMES):
            continue
        asks = words(name)[:1] == ["is"] and split_mentioned(name)
        if (asks or all(map(split_named, values))) and len({*splits_in(table, column).values()}) > 1:
            return column
    return None


def _one_hot_columns(table: Table, columns: Columns) -> list[int]:
    """In a table of nothing but marks, a column called `label` or `license` is a class like any other."""
    marks = [column for column in columns.unused(table) if any(table.values[column]) and _holds_marks(table, column)]
    if not (table.has_header and marks and {*marks} >= {*_other_columns(table, columns)}):
        return []
    if len(marks) > 1:
        return marks if columns.multi_label or column_named(table, LABEL_NAMES) is None else []
    # Roboflow gives a split only the columns of its own classes.
    is_class = columns.multi_label or all(map(_mark, table.values[marks[0]]))
    return marks if is_class and not has_label_name(table) else []


def _holds_marks(table: Table, column: int) -> bool:
    return None not in map(_mark, table.values[column])


def _label_columns(table: Table, columns: Columns) -> list[int]:
    if (label := column_named(table, LABEL_NAMES)) is not None:
        return [label]
    rest = _other_columns(table, columns)
    if (label := column_named(table, _MORE_LABEL_NAMES)) is not None:
        return [label]
    if table.has_header and len(rest) > 1 and all(table.values[each] <= _SIGNS for each in rest):
        return rest
    if columns.multi_label and len(marks := _mostly_marks(table, rest)) > 1:
        return [] if _stray_mark(table, marks, 1) else marks
    is_likely = columns.multi_label or not table.has_header or class_like(table, columns)
    return rest if len(rest) == 1 and is_likely else []


def _other_columns(table: Table, columns: Columns) -> list[int]:
    others = (column for column in columns.unused(table) if any(table.values[column]))
    return [column for column in others if plain(table.header[column]) not in _REMARK_NAMES | _CREDIT_NAMES]


@lru_cache(64)
def _mark(cell: str) -> bool | None:
    """What a cell of a one-hot table says, or None if it is no such cell."""
    try:
        return _MARK_NUMBERS.get(float(_DECIMAL_COMMA.sub("", cell)))
    except ValueError:
        return _MARK_WORDS.get(cell.casefold())


def _answer(cell: str) -> bool | None:
    """It takes yes, no and a spreadsheet's x for marks too."""
    return _ANSWERS.get(cell.casefold(), _mark(cell))


def _mostly_marks(table: Table, columns: list[int]) -> list[int]:
    """Those of which at least half of the different cells are marks."""
    shares = {column: fmean(_answer(cell) is not None for cell in table.values[column]) for column in columns}
    return [column for column in columns if shares[column] >= 0.5 and any(map(_answer, table.values[column]))]


def _stray_mark(table: Table, columns: list[int], most: float) -> str | None:
    """The first cell that spoils a table which is otherwise one-hot, if at `most` this share of its rows are spoilt."""
    unsigned = [column for column in columns if not table.values[column] <= _SIGNS]
    spoilt = [row for row in table.rows() if any(_answer(row.cells[column]) is None for column in unsigned)]
    if len(columns) < 2 or not 0 < len(spoilt) <= most * table.length:
        return None
    row = spoilt[0]
    column = next(column for column in unsigned if _answer(row.cells[column]) is None)
    return f"{table.where(row)} has `{row.cells[column]}` under `{table.header[column]}`"


def _check_boxes(table: Table, file: int, labels: list[int]) -> None:
    """One box in each labelled image is no obstacle."""
    if boxes := [name for name in table.header if plain(name) in _BOX_NAMES]:
        is_labelled = any(table.header[column] not in boxes for column in labels)
        if not is_labelled or len(table.values[file]) < table.length:
            raise detection(f"{table.path} lists boxes, in its column {boxes[0]}")
