from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mocnn.api.errors import InputError
from mocnn.documents.dataset import Split

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


class Sample(NamedTuple):
    path: str
    label: str
    split: Split = "train"
    group: str = ""


@dataclass
class Collection:
    """Labelled image files, not yet decoded."""

    samples: list[Sample]
    read: Callable[[str], bytes]
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def invalid(message: str) -> InputError:
    return InputError("InvalidDataset", message)


def case_twins(classes: list[str]) -> str | None:
    """The complaint, if any differ only in letter case. `a` and `A` may well be two letters to tell apart."""
    spellings = Counter(name.casefold() for name in classes)
    if twins := [name for name in classes if len(name) > 1 and spellings[name.casefold()] > 1]:
        return f"These classes differ only in letter case: {some(twins)}. Spell them alike, or rename one."
    return None


def some(names: list[str], most: int = 5) -> str:
    more = f", and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:200] for name in names[:most]) + more
