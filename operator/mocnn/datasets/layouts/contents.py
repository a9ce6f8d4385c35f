"""Presents a source's folders and tables to the detectors and to the reader."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, invalid
from mocnn.datasets.layouts.class_lists import (
    class_lists_among,
    class_names,
    has_class_list_name,
    lists_classes,
    nearest_class_list,
)
from mocnn.datasets.layouts.columns import FILE_NAMES, ID_NAMES, column_named, file_column, find_columns, is_header
from mocnn.datasets.layouts.companions import sidecars
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.locator import Locator
from mocnn.datasets.layouts.names import file_name, is_submission, split_mentioned, stem, suffix
from mocnn.datasets.layouts.patterns import matcher, tables_matching
from mocnn.datasets.layouts.split_folders import SplitFolders
from mocnn.datasets.layouts.table import Table
from mocnn.datasets.layouts.tables import TABLE_SUFFIXES, read_table
from mocnn.datasets.layouts.tree import Tree
from mocnn.datasets.sources.files import Files
from mocnn.images import LABELS_FILE, is_image

_PAPERWORK = re.compile(r"attributions?|authors|credits|licen[cs]es?|predictions|readme", re.IGNORECASE)


@dataclass
class Contents:
    """The contents of a source are its files, less those that the user's settings exclude."""

    files: Files[Any]
    given: Layout
    whole: bool
    is_private: bool
    parsed: dict[str, Table] = field(default_factory=dict)
    """A copy with other settings shares these, so that no table is parsed twice."""

    def __post_init__(self) -> None:
        self.is_excluded = matcher(self.given.exclude or [])
        self.paths = [path for path in self.files.paths if not self.is_excluded(path)]
        self.images = list(filter(is_image, self.paths))
        self.tree = Tree(self.paths)
        self.splits = SplitFolders(self.tree)
        self._locator = Locator(self.files.paths, self.splits, self.is_excluded)
        self._class_lists = list(filter(has_class_list_name, self.paths))

    @cached_property
    def texts(self) -> list[str]:
        """The files that may be tables of labels or splits."""
        captions = set(sidecars(self.paths))
        texts = (path for path in self.paths if suffix(path) in TABLE_SUFFIXES and path not in captions)
        return [path for path in texts if not is_submission(path) and not _PAPERWORK.fullmatch(stem(file_name(path)))]

    @property
    def tables(self) -> list[ImageTable]:
        """Those texts that name images."""
        return [each for each in self._opened.values() if isinstance(each, ImageTable)]

    @property
    def faults(self) -> dict[str, InputError]:
        """What is wrong with each text that looks like a table and can't be read."""
        faults = self._opened.items()
        return {path: each for path, each in faults if isinstance(each, InputError) and looks_like_table(path)}

    def matching(self, pattern: str | None, layout: Layout) -> list[ImageTable]:
        """The tables that a setting names. A pattern may also catch a list of classes."""
        paths = tables_matching(pattern, self.paths) if pattern else []
        if pattern and not paths:
            present = [path for path in self.paths if suffix(path) in TABLE_SUFFIXES]
            raise invalid(f"The setting {pattern} matches no file. The tables are: {some(present, 10) or 'none'}.")
        class_lists = class_lists_among(paths, self.files) if len(paths) > 1 else []
        return [self.require(path, layout) for path in [each for each in paths if each not in class_lists] or paths]

    def require(self, path: str, layout: Layout) -> ImageTable:
        if table := self._open(path, layout, is_required=True):
            return table
        raise AmbiguityError(
            f"{path} needs a header row with the columns `{layout.file_column or 'file'}` and `label`, if it lists "
            "images.",
            {"It does not": {"exclude": [path]}},
        )

    @cached_property
    def _opened(self) -> dict[str, ImageTable | InputError | None]:
        found: dict[str, ImageTable | InputError | None] = {}
        for path in self.texts:
            try:
                found[path] = self._open(path, self.given, is_required=False)
            except InputError as error:
                found[path] = error
        return found

    def _open(self, path: str, layout: Layout, *, is_required: bool) -> ImageTable | None:
        names_image = partial(self._locator.names_image, path)
        table = self.parsed.get(path) or read_table(path, self.files, partial(is_header, layout=layout), names_image)
        if not table:
            return None
        self.parsed[path] = table
        file = file_column(table, layout, names_image)
        if file is None and (is_required or (split_mentioned(file_name(path)) and is_header(table.header, layout))):
            file = column_named(table, FILE_NAMES + ID_NAMES)  # its files will be named as missing
        # The numbers in a list of classes may happen to name images.
        if file is None or (not is_required and lists_classes(path, self.files)):
            return None
        columns, places = find_columns(table, file, layout), self._locator.place(table, file)
        class_list = None if file_name(path).casefold() == LABELS_FILE else nearest_class_list(path, self._class_lists)
        rows = table.rows() if class_list and columns.label is not None else ()
        numbers = {name for row in rows for name in columns.classes(table, row) or () if name}
        if class_list and numbers and all(map(str.isdecimal, numbers)):
            return ImageTable(table, columns, places, class_list, class_names(class_list, self.files, numbers, path))
        return ImageTable(table, columns, places)


def looks_like_table(path: str) -> bool:
    """Any .txt or .json may lie around, in any encoding."""
    name = stem(file_name(path))
    return suffix(path) not in ("txt", "json") or bool(split_mentioned(name)) or file_name(path) == "labels.json"
