"""Gives the image and the label of each row of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from mocnn.datasets.collection import invalid, join_labels
from mocnn.datasets.layouts.columns import Columns, splits_in
from mocnn.datasets.layouts.names import file_name, folder_of, is_generic, split_mentioned, stem, suffix
from mocnn.datasets.layouts.table import Row, Table
from mocnn.documents.dataset import Split


@dataclass(frozen=True, eq=False)
class ImageTable:
    """An image table is a table whose rows name images of the source."""

    table: Table
    columns: Columns
    places: dict[str, str]
    """The file that each cell of the file column means."""
    class_list: str | None = None
    class_names: dict[str, str] = field(default_factory=dict)
    """What each number stands for, by the class list."""

    @property
    def path(self) -> str:
        return self.table.path

    @property
    def split(self) -> Split | None:
        return split_mentioned(stem(file_name(self.path)))

    @property
    def images(self) -> set[str]:
        return set(self.places.values())

    @property
    def is_labelled(self) -> bool:
        """A train.txt of bare paths counts if they lead into class folders."""
        is_bare_list = len(self.table.header) == 1 and suffix(self.path) == "txt" and self.split is not None
        folders = (file_name(folder_of(path)) for path in self.places.values())
        return bool(self.columns.labels) or (is_bare_list and any(name and not is_generic(name) for name in folders))

    @cached_property
    def splits(self) -> dict[str, Split | None]:
        """What each value of the split column says."""
        return {} if self.columns.split is None else splits_in(self.table, self.columns.split)

    def split_in(self, row: Row) -> Split | None:
        if self.columns.split is None:
            return None
        if (cell := row.cells[self.columns.split]) not in self.splits:
            raise invalid(f"{self.table.where(row)}: the split is {cell!r}. Use train, val or test.")
        return self.splits[cell]

    def rows(self) -> Iterator[tuple[Row, str | None, str | None]]:
        """Each row with its file, unless that is missing, and its label, unless it is marked as unlabelled."""
        for row in self.table.rows():
            path = self.places.get(row.cells[self.columns.file])
            names = self.columns.classes(self.table, row) if self.columns.labels else [file_name(folder_of(path or ""))]
            yield row, path, None if names is None else join_labels(self.class_names.get(name, name) for name in names)
