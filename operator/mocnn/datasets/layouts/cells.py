"""Reads the labels in one cell of a multi-label table, and finds what separates them."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

from mocnn.datasets.collection import invalid

SEPARATORS = "|;, "
"""The least likely to be part of a class's name comes first."""

# A list, Label Studio's choices, or a tuple of names.
_LIST = re.compile(r"""\[(.*)\]|\{\s*["']choices["']\s*:\s*\[(.*)\]\s*\}|\((["'].*)?\)""")
_ITEM = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s,"'\[\]{}][^,"\[\]{}]*))\s*,?""")
_VECTOR = re.compile(r"[01](\.0)?")


def labels_in(cell: str, separator: str | None) -> list[str]:
    """A list may be written as JSON, Python or NumPy write one. Any other cell is split at the separator, if any."""
    if listed := _LIST.fullmatch(cell):
        parts = _items((listed[1] or listed[2] or listed[3] or "").strip())
    else:
        parts = None if cell.startswith(("[", "{")) else cell.split(separator) if separator else [cell]
    if parts is None:
        raise invalid(f'{cell[:200]} is no plain list of classes. Write it like ["cat", "dog"].')
    labels = [label for part in parts if (label := part.strip())]
    if len(labels) > len({*labels}) and all(map(_VECTOR.fullmatch, labels)):
        raise invalid(f"{cell[:200]} marks classes without naming them. List their names, or give each a column.")
    return labels


def is_list(cell: str) -> bool:
    return bool(_LIST.fullmatch(cell))


def find_separator(cells: Collection[str]) -> str | None:
    """A space counts only if some word is in several cells, as `traffic light` beside `stop sign` is one class."""
    if any(map(is_list, cells)):
        return None
    found = [each for each in SEPARATORS.strip() if any(each in cell for cell in cells)]
    words = Counter(word for cell in cells for word in {*cell.split()})
    found += [" "] if max(words.values(), default=0) > 1 and any(" " in cell for cell in cells) else []
    # One stray comma must not overrule the spaces of all the other cells.
    return max(found, key=lambda each: len(combinations(cells, each)), default=None)


def combinations(cells: Collection[str], separator: str) -> list[str]:
    """The cells that only combine what other cells hold alone, as `cat|dog` does beside `cat` and `dog`."""
    parts = {cell: _parts(cell, separator) for cell in sorted(cells)}
    return [cell for cell, each in parts.items() if len(each) > 1 and all(part in cells for part in each)]


def look_combined(cells: Collection[str]) -> bool:
    """Whether they are made of fewer parts than there are cells, as tags are."""
    separator = "," if any(map(is_list, cells)) else find_separator(cells)
    return bool(separator and len({part for cell in cells for part in _parts(cell, separator)}) < len(cells))


def _parts(cell: str, separator: str) -> list[str]:
    return [part.strip(" []'\"") for part in cell.split(separator)]


def _items(text: str) -> Iterable[str] | None:
    items, end = [], 0
    while item := _ITEM.match(text, end):
        items.append(_unescaped(item[1] or item[2] or item[3] or ""))
        end = item.end()
    return items if end == len(text) else None


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        text = json.loads(f'"{text}"')
    return text.encode(errors="backslashreplace").decode()
