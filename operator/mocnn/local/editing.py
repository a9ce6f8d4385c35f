"""Edits YAML, and keeps its comments and its order."""

import io
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from mocnn.api.errors import InputError

Fields = dict[str, Any]


def parse(content: str, path: Path) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_keeping_comments().load_all(content))
    except (YAMLError, ValueError) as error:
        raise InputError("InvalidSpec", f"{path} is not valid YAML: {error}") from None


def dump(documents: list[Any]) -> str:
    _keeping_comments().dump_all(documents, text := io.StringIO())
    return text.getvalue()


def lost_lines(typed: str, before: str, after: str) -> list[str]:
    """It takes a text, and its dumps before and after an edit. A dump itself drops a comment in a few odd places."""
    edited = Counter(before.splitlines()) - Counter(after.splitlines())
    dropped = [line for line in typed.splitlines() if line.partition("#")[2].strip() not in before]
    return [line.strip() for line in (*edited, *dropped) if line.strip()]


def section(parent: Fields, name: str) -> Fields:
    if not parent.get(name):
        parent[name] = CommentedMap()
    found: Fields = parent[name]
    return found


def update(target: Fields, fields: Fields) -> None:
    """A value that is already there is left as the user wrote it."""
    target.update({name: _quoted(value) for name, value in fields.items() if target.get(name) != value})


def one_line(fields: Fields) -> Fields:
    entry = CommentedMap(_quoted(fields))
    entry.fa.set_flow_style()
    return entry


def _quoted(value: Any) -> Any:
    """A manifest is read as kubectl reads it, to which a class named `no` or `n` is false."""
    if isinstance(value, dict):
        return {name: _quoted(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_quoted(each) for each in value]
    is_plain = not isinstance(value, str) or (len(value) > 1 and yaml.safe_dump(value, allow_unicode=True)[0] != "'")
    return value if is_plain else DoubleQuotedScalarString(value)


def _keeping_comments() -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10_000
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor
