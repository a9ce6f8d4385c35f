"""Reads a file of any known format as a table, and parses those that are plain text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from mocnn.datasets.collection import invalid
from mocnn.datasets.layouts.columns import FILE_NAMES
from mocnn.datasets.layouts.names import file_name, folder_of, plain, suffix, words
from mocnn.datasets.layouts.records import read_json, read_json_lines, read_parquet
from mocnn.datasets.layouts.table import Row, Table, read_text
from mocnn.datasets.sources.files import Files
from mocnn.images import is_image

_READERS = {"json": read_json, "jsonl": read_json_lines, "parquet": read_parquet}
TABLE_SUFFIXES = ("csv", "tsv", "txt", *_READERS)

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 16_384
_ID = re.compile(r"\S*[\d/]\S*")
_NUMBERED = re.compile(r"^(\S+)[ \t]+(.*\S)", re.MULTILINE)


def read_table(
    path: str, files: Files[Any], is_header: Callable[[list[str]], bool], names_image: Callable[[str], bool]
) -> Table | None:
    """None if a text has neither a header nor an early line that names an image."""
    if reader := _READERS.get(suffix(path)):
        return reader(path, files)
    text = read_text(path, files)
    return (
        _by_number(path, text, files)
        or _separated(path, text, is_header, names_image)
        or _list(path, text, names_image)
    )


def _by_number(path: str, text: str, files: Files[Any]) -> Table | None:
    """As in CUB-200, a file of the split holds ids, and an images.txt beside it says which file each id means."""
    index = f"{folder_of(path)}images.txt"
    if suffix(path) != "txt" or "split" not in words(file_name(path)) or index not in files:
        return None
    names, lines = dict(_NUMBERED.findall(read_text(index, files))), _NUMBERED.findall(text)
    if not any(id in names for id, _ in lines):
        return None
    rows = [Row(number, [names.get(id, f"image {id}"), split]) for number, (id, split) in enumerate(lines, start=1)]
    return Table(path, ["file", "is_training"], lambda: iter(rows), needs=(index,))


def _numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def _separated(
    path: str, text: str, is_header: Callable[[list[str]], bool], names_image: Callable[[str], bool]
) -> Table | None:
    """The separator is the one that makes a header, or a file's name, of some early line. Titles may come first."""
    early = {separator: list(_reader(text[:_HEADER_WITHIN], separator)) for separator in _SEPARATORS}

    def table(separator: str, start: int, header: list[str] | None) -> Table:
        names = [cell.strip() for cell in header] if header else _numbered(len(early[separator][start]))
        return Table(path, names, lambda: _csv_rows(path, text, separator, start, names), has_header=bool(header))

    for separator, lines in early.items():
        for number, cells in enumerate(lines):
            if is_header(cells):
                return table(separator, number + 1, cells)
    for separator, lines in early.items():
        wide = [(number, [*map(str.strip, cells)]) for number, cells in enumerate(lines) if sum(map(bool, cells)) > 1]
        for number, cells in wide:
            if (file := next((column for column, cell in enumerate(cells) if names_image(cell)), None)) is not None:
                above = [(start, first) for start, first in wide if start <= number and len(first) == len(cells)]
                # A row that groups the columns may stand over the header.
                start, first = next((each for each in above if plain(each[1][file]) in FILE_NAMES), above[0])
                if start == number or _is_row(first, cells, file):
                    return table(separator, start, None)
                return table(separator, start + 1, first)
    return None


def _is_row(cells: list[str], example: list[str], file: int) -> bool:
    """Whether a line above the first row that names an image is a row whose file is missing, and no title or header."""
    if any(map(is_image, cells)):
        return True
    has_same_form = [*map(str.isdecimal, cells)] == [*map(str.isdecimal, example)]
    return has_same_form and not is_image(example[file]) and bool(_ID.fullmatch(cells[file]))


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _csv_rows(path: str, text: str, separator: str, start: int, header: list[str]) -> Iterator[Row]:
    reader, width = _reader(text, separator), len(header)
    try:
        for row in islice(reader, start, None):
            cells = [cell.strip() for cell in row]
            if any(cells[width:]) and "\n" in "".join(cells):
                raise csv.Error("a cell spans lines")
            if any(cells[width:]):
                raise invalid(
                    f"{path}, line {reader.line_num}: there are more cells than columns. "
                    f"Quote any text that holds {separator!r}."
                )
            if any(cells) and cells != header:
                yield Row(reader.line_num, (cells + [""] * width)[:width])
    except csv.Error as error:
        raise invalid(f"{path}, line {reader.line_num}: {error}. Is a quote left open?") from None


def _list(path: str, text: str, names_image: Callable[[str], bool]) -> Table | None:
    """Lines of a path and then, after a space, a class or some numbers."""

    def rows(text: str) -> Iterator[Row]:
        for number, line in enumerate(text.splitlines(), start=1):
            if line.strip() and not line.startswith("#"):
                yield Row(number, _list_cells(line, names_image))

    first = next((row for row in rows(text[:_HEADER_WITHIN]) if names_image(row.cells[0])), None)
    if not first:
        return None
    width = len(first.cells)

    def whole_rows() -> Iterator[Row]:
        for row in rows(text):
            if row.line < first.line and not _is_row(row.cells, first.cells, 0):
                continue
            if len(row.cells) > width:
                raise invalid(f"{path}, line {row.line}: there are more values than in line {first.line}.")
            yield Row(row.line, (row.cells + [""] * width)[:width])

    return Table(path, _numbered(width), whole_rows, has_header=False)


def _list_cells(line: str, names_image: Callable[[str], bool]) -> list[str]:
    """A path may hold spaces, so it runs up to an image's extension. Without one, it is as many words as name one."""
    word_ends = [word.end() for word in re.finditer(r"\S+", line)]
    by_extension = (end for end in word_ends if is_image(line[:end].rstrip('"')))
    by_trial = (end for end in word_ends[-2:] if end > word_ends[0] and names_image(line[:end].strip()))
    end = next(by_extension, None) or next(by_trial, word_ends[0])
    file, rest = line[:end].strip().strip('"'), line[end:].strip()
    are_numbers = re.fullmatch(r"[-\d.\s]*", rest)
    return [file, *rest.split()] if are_numbers else [file, rest]
