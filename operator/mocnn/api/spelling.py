"""Finds the field that a user meant by one that doesn't exist."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel

Path = tuple[str, ...]

_ANY_ITEM = "[]"
"""In a path, it stands for any index of a list or key of a mapping."""
_LEAST_LIKENESS = 0.7


def nearest_field(model: type[BaseModel], location: Sequence[str | int]) -> str | None:
    """A field of like name in the same section, or else the outermost places where that very name belongs."""
    *section, typed = map(str, location)
    paths = list(_paths(model))
    siblings = {_folded(path[-1]): path[-1] for path in paths if _matches(path[:-1], section)}
    if alike := get_close_matches(_folded(typed), siblings, n=1, cutoff=_LEAST_LIKENESS):
        return siblings[alike[0]]
    namesakes = [path for path in paths if _folded(path[-1]) == _folded(typed)]
    depth = min(map(len, namesakes), default=0)
    places = " or ".join(".".join(path) for path in namesakes if len(path) == depth)
    return places.replace(f".{_ANY_ITEM}", _ANY_ITEM) or None


def _paths(annotation: Any, above: Path = ()) -> Iterator[Path]:
    """Yields the path of every field within a type, at any depth."""
    if get_origin(annotation) in (list, dict):
        yield from _paths(get_args(annotation)[-1], (*above, _ANY_ITEM))
    elif get_origin(annotation):  # a union, or an annotated type
        for member in get_args(annotation):
            yield from _paths(member, above)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            path = (*above, field.alias or name)
            yield path
            yield from _paths(field.annotation, path)


def _matches(path: Path, section: Sequence[str]) -> bool:
    return len(path) == len(section) and all(own in (part, _ANY_ITEM) for own, part in zip(path, section, strict=True))


def _folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
