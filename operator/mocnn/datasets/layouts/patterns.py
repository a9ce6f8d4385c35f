"""Matches and makes the wildcard patterns by which settings name files."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable

from mocnn.api.dataset import LONGEST_PATTERN
from mocnn.api.text import some
from mocnn.datasets.collection import invalid
from mocnn.datasets.layouts.names import file_name, is_submission, suffix
from mocnn.images import is_image

_MOST_LISTED = 3


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """A pattern may name a file or a folder, at any depth and in any letter case."""
    tidy = [unicodedata.normalize("NFC", each).replace("\\", "/").removeprefix("./").strip("/") for each in patterns]
    # Also as it stands, for a name with brackets in it.
    forms = [form for pattern in tidy for form in (pattern, pattern.replace("[", "[[]"))]
    expression = re.compile("|".join(fnmatch.translate(f"*/{form}/*") for form in forms), re.IGNORECASE)
    return lambda path: bool(forms and expression.match(f"/{path}/"))


def tables_matching(pattern: str, paths: list[str]) -> list[str]:
    """Bars separate patterns, and one that is a file's path after ./ means only that file."""
    parts = {pattern, *pattern.split("|")}
    exact = {path for path in paths if f"./{path}" in parts}
    matches = matcher([part for part in parts if part[2:] not in exact or part[:2] != "./"])
    tables = [path for path in paths if path in exact or (path[-1] != "/" and not is_image(path) and matches(path))]
    return [path for path in tables if not is_submission(path)] or tables


def pattern_for(tables: list[str], paths: list[str]) -> str:
    """A pattern that matches these tables and no others. A few are listed, as that is plainer."""
    start = os.path.commonprefix(tables)  # noqa: RUF071 (a part of a name is wanted)
    wildcards = [file_name(tables[0]), f"{start}*.{suffix(tables[0])}"] if len(tables) > _MOST_LISTED else []
    for pattern in (*wildcards, "|".join(tables), "|".join(f"./{table}" for table in tables)):
        if len(pattern) <= LONGEST_PATTERN and set(tables_matching(pattern, paths)) == set(tables):
            return pattern
    raise invalid(f"No pattern names just the tables {some(tables)}. Give one in dataset.table or dataset.sideTable.")
