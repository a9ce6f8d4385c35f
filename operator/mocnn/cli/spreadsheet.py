"""Keeps users' text as text in a CSV file."""

import re

from mocnn.api.text import printable

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER_OR_DATE = re.compile(r"[\s$(.]*\d[\d\s.,:/eE%)+-]*")
_PLAIN_INTEGER = re.compile(r"0|[1-9]\d{0,10}")


def as_text(name: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula, or rewrite it, as 007 to 7."""
    is_rewritten = _NUMBER_OR_DATE.fullmatch(name) and not _PLAIN_INTEGER.fullmatch(name)
    return printable(f"'{name}" if is_rewritten or _FORMULA.match(name) else name)
