"""Refuses labels in a table that may not each be one class."""

import re
from collections import defaultdict
from decimal import Decimal

from mocnn.api.dataset import Layout
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, invalid
from mocnn.datasets.layouts.names import is_unlabelled


def check_labels(found: set[str], given: Layout) -> None:
    labels = sorted(found - {*(given.exclude_labels or ())})
    _check_numbers(labels)
    if given.exclude_labels is None and (doubtful := list(filter(is_unlabelled, labels))):
        raise AmbiguityError(
            f"It is unclear whether the label {some(doubtful)} is a class, or marks images that have none.",
            {"It is a class": {"excludeLabels": []}, "It is left out": {"excludeLabels": doubtful}},
        )


def _check_numbers(labels: list[str]) -> None:
    spellings = defaultdict(list)
    for label in labels:
        if re.fullmatch(r"[-+]?\d+([.,]\d+)?", label):
            spellings[Decimal(label.replace(",", "."))].append(label)
    if twins := [label for same in spellings.values() if len(same) > 1 for label in same]:
        raise invalid(f"These classes differ only in how a number is written: {some(twins)}. Spell them alike.")
