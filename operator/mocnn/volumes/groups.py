"""Finds which volumes are of one patient."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from mocnn.api.dataset import DatasetSpec
from mocnn.api.text import some
from mocnn.datasets.layouts.columns import FILE_NAMES, GROUP_NAMES, ID_NAMES, column_named
from mocnn.datasets.layouts.names import plain
from mocnn.datasets.layouts.patterns import matcher
from mocnn.datasets.layouts.tables import read_table
from mocnn.datasets.sources.files import Files, tidy_path
from mocnn.volumes.cases import Case, without_suffix
from mocnn.volumes.nifti import refusal

_SUBJECT = re.compile(r"(?<![a-z])(sub|subj|subject|patient|pat|pt)(-[a-z]*\d[a-z0-9]*|[_ ]?\d+)")
_SUBJECT_COLUMNS = ("patientid", "patient", "subjectid", "subject")


def find_groups(cases: Sequence[Case], files: Files[Any], spec: DatasetSpec) -> list[str]:
    """A case's group is the one in a table, or its folder, or the patient in its name, as in sub-07_ses-2."""
    if tables := list(filter(matcher([spec.table or "labels.csv"]), files.paths)):
        listed = {name: group for table in tables for name, group in _rows(table, files, spec)}
        return _looked_up(cases, listed)
    folders = ["" if spec.group_by_folder is False else case.name.rpartition("/")[0] for case in cases]
    if len(set(folders)) == 1:
        folders = [""] * len(cases)
    return [folder or _subject(case.name) for case, folder in zip(cases, folders, strict=True)]


def _rows(path: str, files: Files[Any], spec: DatasetSpec) -> list[tuple[str, str]]:
    file_names = (plain(spec.file_column),) if spec.file_column else (*FILE_NAMES, *ID_NAMES, "case")
    group_names = (plain(spec.group_column),) if spec.group_column else (*GROUP_NAMES, *_SUBJECT_COLUMNS)
    table = read_table(path, files, lambda cells: any(plain(cell) in file_names for cell in cells), lambda _: False)
    file, group = (column_named(table, names) if table else None for names in (file_names, group_names))
    if not table or file is None or group is None:
        problem = f"{{}} needs the columns `{file_names[0]}` and `{group_names[0]}`, to say whose each volume is."
        raise refusal(problem, subject="The table", named=path)
    return [(_name(row.cells[file]), row.cells[group]) for row in table.rows()]


def _looked_up(cases: Sequence[Case], listed: dict[str, str]) -> list[str]:
    """A row may name a case, or any of its files."""
    groups = {
        case.labels: next((listed[name] for name in map(_name, (case.name, *case.images)) if name in listed), None)
        for case in cases
    }
    if unlisted := [path for path, group in groups.items() if group is None]:
        raise refusal("{} have no row in the table.", subject=f"{len(unlisted):,} volumes", named=some(unlisted))
    return [group or "" for group in groups.values()]


def _name(path: str) -> str:
    """Names it as a case is named, by the part below imagesTr/ or labelsTr/."""
    parts = PurePosixPath(without_suffix(tidy_path(path) or "").casefold()).parts
    starts = (place + 1 for place, part in enumerate(parts) if part in ("imagestr", "labelstr"))
    return "/".join(parts[max(starts, default=0) :])


def _subject(name: str) -> str:
    return found[0] if (found := _SUBJECT.search(name)) else ""
