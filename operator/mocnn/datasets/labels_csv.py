"""Reads classes, and optionally groups and splits, from a labels.csv."""

import csv
import io
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from mocnn.datasets.collection import SPLIT_NAMES, Collection, Sample, invalid, some
from mocnn.datasets.files import Files
from mocnn.documents.dataset import Split
from mocnn.images import UnusableImageError, is_image

_COLUMNS = {
    "file": ("file", "filename", "filepath", "path", "image", "imagepath", "imagename"),
    "label": ("label", "class", "category"),
    "group": ("group", "groupid"),
    "split": ("split", "set", "subset"),
}
_HEADER_WITHIN = 16_384


def read_labels(table: str, files: Files[Any]) -> Collection:
    folder = table[: table.rfind("/") + 1]
    locator, collection = _Locator(files.paths, folder), Collection([], files.read)
    samples: dict[str, Sample] = {}
    for where, row in _rows(table, files, collection.notes):
        if not row["file"] or not row["label"]:
            raise invalid(f"{where}: the {'label' if row['file'] else 'file'} is empty. Fill it in or remove the row.")
        path = locator.find(row["file"], where)
        if path is None:
            collection.skipped.append(f"{row['file']}: not found ({where})")
            continue
        sample = Sample(
            path, row["label"], _split(row, posixpath.relpath(f"/{path}", f"/{folder}"), where), row.get("group", "")
        )
        if samples.setdefault(path, sample) != sample:
            raise invalid(f"{where}: {row['file']} is listed before, differently. Each image has one class.")
    collection.samples = list(samples.values())
    if unlisted := [path for path in files.paths if is_image(path) and path not in samples]:
        collection.notes.append(f"{len(unlisted):,} images are not in {table} and were left out: {some(unlisted, 3)}.")
    return collection


def _split(row: dict[str, str], path: str, where: str) -> Split:
    """`path` leads from the table, so that the name of a wrapping folder has no say."""
    if "split" not in row:
        folders = path.casefold().split("/")[:-1]
        if folders[-1:] == [row["label"].casefold()]:  # a class's folder, though it be named `train`
            folders.pop()
        return next((SPLIT_NAMES[name] for name in folders if name in SPLIT_NAMES), "train")
    if row["split"].casefold() not in SPLIT_NAMES:
        raise invalid(f"{where}: the split is {row['split']!r}. Use train, val or test.")
    return SPLIT_NAMES[row["split"].casefold()]


def _rows(table: str, files: Files[Any], notes: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    try:
        text = unicodedata.normalize("NFC", files.read(table).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise invalid(f'{table} is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None
    except UnusableImageError as error:
        raise invalid(f"{table} is {error}.") from None

    separator, header, columns = _find_header(text, table)
    if unused := [name for index, name in enumerate(header) if name.strip() and index not in columns.values()]:
        notes.append(f"{table} has columns that were not used: {some(unused)}. Only file, label, group and split are.")
    reader = _reader(text, separator)
    try:
        for row in dropwhile(lambda row: row != header, reader):
            where = f"{table}, line {reader.line_num}"
            cells = [cell.strip() for cell in row] + [""] * len(header)
            if any(cells[len(header) :]):
                raise invalid(f"{where}: there are more cells than columns. Quote any text that holds {separator!r}.")
            if any("\n" in cells[index] for index in columns.values()):
                raise invalid(f"{where}: a cell spans lines. Is a quote left open?")
            if any(cells) and row != header:
                yield where, {name: cells[index] for name, index in columns.items()}
    except csv.Error as error:
        raise invalid(f"{table}, line {reader.line_num}: {error}. Is a quote left open?") from None


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _find_header(text: str, table: str) -> tuple[str, list[str], dict[str, int]]:
    """The separator is the one that makes a header of some early line; titles may come before it."""
    for separator in ",;\t|":
        for header in _reader(text[:_HEADER_WITHIN], separator):
            if columns := _columns(header, table):
                return separator, header, columns
    raise invalid(f"{table} needs a header row with the columns `file` and `label`.")


def _columns(header: list[str], table: str) -> dict[str, int] | None:
    names = ["".join(filter(str.isalnum, cell.casefold())) for cell in header]
    columns = {}
    for column, spellings in _COLUMNS.items():
        if spelling := next((spelling for spelling in spellings if spelling in names), None):
            if names.count(spelling) > 1:
                raise invalid(f"{table} has more than one `{spelling}` column.")
            columns[column] = names.index(spelling)
    return columns if {"file", "label"} <= columns.keys() else None


class _Locator:
    """Finds a file by its path from the table, or else by its name, with or without the extension."""

    def __init__(self, paths: list[str], folder: str) -> None:
        self._folder, self._paths = folder, set(paths)
        self._by_name: dict[str, list[str]] | None = None

    def find(self, cell: str, where: str) -> str | None:
        cell = cell.replace("\\", "/")
        if (exact := posixpath.normpath(self._folder + cell)) in self._paths:
            return exact
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in filter(is_image, self._paths):
                name = path.rpartition("/")[2].casefold()
                self._by_name[name].append(path)
                self._by_name[name.rpartition(".")[0]].append(path)
        folder, _, name = posixpath.normpath(f"/{cell}").lstrip("/").casefold().rpartition("/")
        matches = [path for path in self._by_name.get(name, ()) if self._in_folder(path, folder)]
        if len(matches) > 1:
            raise invalid(f"{where}: {cell} could be {some(sorted(matches))}. Give its path.")
        return matches[0] if matches else None

    def _in_folder(self, path: str, wanted: str) -> bool:
        """Either may leave out leading folders: tables hold bare names, and paths on the machine that made them."""
        actual = path.removeprefix(self._folder).casefold().rpartition("/")[0]
        return not wanted or not actual or f"/{actual}".endswith(f"/{wanted}") or f"/{wanted}".endswith(f"/{actual}")
