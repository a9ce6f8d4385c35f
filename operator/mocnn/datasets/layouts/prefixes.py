"""Notices files whose names begin with what may be their class."""

import re
from collections import Counter

from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError
from mocnn.datasets.layouts.names import file_name, is_generic, stem

NAME_BEFORE_NUMBER = "^([^0-9]+?)[ _.(-]*[0-9]"

# What cameras, phones and scripts put before a number.
_NOT_A_CLASS = re.compile(
    r"(aug\w*|capture|copy|dji|_?dsc\w?|file|frame|gopr|_?mg|mvimg|orig\w*|pxl|sample|scan|screen ?shot|whatsapp.*)"
    r"|.{1,2}",
    re.IGNORECASE,
)
_MOST_FILES = 0.8


def name_prefixes(paths: list[str]) -> list[str]:
    """The words that stand before the number in most of these files' names, if they could be classes."""
    expression = re.compile(NAME_BEFORE_NUMBER)
    counts = Counter(match[1] for path in paths if (match := expression.match(file_name(stem(path)))))
    prefixes = [
        prefix
        for prefix, count in counts.items()
        if count > 1 and not _NOT_A_CLASS.fullmatch(prefix) and not is_generic(prefix)
    ]
    return sorted(prefixes) if sum(counts[prefix] for prefix in prefixes) >= _MOST_FILES * len(paths) else []


def check_file_names(classes: dict[str, str], level: int) -> None:
    """Refuses PHOTOS/cat_3.jpg and PHOTOS/dog_1.jpg beside MORE/cat_7.jpg and MORE/dog_9.jpg."""
    by_label: dict[str, list[str]] = {}
    for path, label in classes.items():
        by_label.setdefault(label, []).append(path)
    shared: set[str] | None = None
    for paths in by_label.values():
        prefixes = set(name_prefixes(paths))
        shared = prefixes if shared is None else shared & prefixes
        if len(shared) < 2:
            return
    raise AmbiguityError(
        f"It is unclear whether the classes are the folders, {some(sorted(by_label))}, or the words that the files' "
        f"names begin with, {some(sorted(shared or ()))}.",
        {"The folders": {"classFolder": level}, "The names": {"classFromName": NAME_BEFORE_NUMBER}},
    )
