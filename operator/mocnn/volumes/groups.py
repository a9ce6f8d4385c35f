"""Finds which volumes are of one patient."""

import re
from collections.abc import Sequence
from typing import Any

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.files import Files
from mocnn.volumes.cases import Case

_SUBJECT = re.compile(r"(?<![a-z])(sub|subj|subject|patient|pat|pt)(-[a-z]*\d[a-z0-9]*|[_ ]?\d+)")


def find_groups(cases: Sequence[Case], files: Files[Any], spec: DatasetSpec) -> list[str]:
    """For each case: its folder below labelsTr/, or the patient in its name, as in sub-07_ses-2, or else nothing."""
    return [case.name.rpartition("/")[0] or _subject(case.name) for case in cases]


def _subject(name: str) -> str:
    return found[0] if (found := _SUBJECT.search(name)) else ""
