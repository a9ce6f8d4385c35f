"""Detects the tables that give splits or groups to images whose classes are known, and notes those that were unused."""

import re
from collections import defaultdict
from itertools import islice

from mocnn.api.dataset import Layout
from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Collection, Readings
from mocnn.datasets.layouts.columns import column_set
from mocnn.datasets.layouts.companions import sidecars
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.image_table import ImageTable
from mocnn.datasets.layouts.label_tables import agreeing
from mocnn.datasets.layouts.names import file_name, is_split_table, mentions, split_tables, suffix, words
from mocnn.datasets.layouts.patterns import pattern_for
from mocnn.datasets.layouts.read import read, tables_of
from mocnn.datasets.layouts.tables import TABLE_SUFFIXES
from mocnn.documents.dataset import Split
from mocnn.images import LABELS_FILE

_DATA_SUFFIXES = (*TABLE_SUFFIXES, "mat", "npy", "pkl", "xls", "xlsx")
_FAULTS_SHOWN = 5
_SPLIT_TITLES = {"fold", "folds", "partition", "setid", "split", "splits"}


def side_tables(contents: Contents, layout: Layout) -> Layout:
    """Returns the settings to add to a layout that says where the classes are."""
    tables = tables_of(contents, layout)[0]
    used = {each.path for each in tables}
    if layout.side_table or not (others := [each for each in contents.tables if each.path not in used]):
        return Layout()
    classes = {sample.path: sample.label for sample in read(contents, layout).samples}
    by_name = split_tables([each.path for each in contents.tables])
    training = {path for each in tables if each.split == "train" for path in each.images}
    sides, label_column = [], None
    for each in others:
        if not tables and not each.images <= classes.keys() and (labelled := agreeing(each, classes)):
            sides.append(each.path)
            label_column = label_column if each.is_labelled else each.table.header[labelled.columns.labels[0]]
        elif each.split == "test" and each.images <= training:
            continue  # a competition's test images are absent, and their ids happen to name training images
        elif not each.images.isdisjoint(classes) and (each.path in by_name or _has_side_columns(each, layout)):
            sides.append(each.path)
    _check_folds(sides, contents)
    return Layout(side_table=pattern_for(sides, contents.paths), label_column=label_column) if sides else Layout()


def note_unused(contents: Contents, collection: Collection) -> None:
    """Says which tables were passed over, so that no labels and no split are ignored in silence."""
    used, images = set(collection.tables), {sample.path for sample in collection.samples}
    unused = [each for each in contents.tables if each.path not in used]
    telling = (each for each in unused if each.is_labelled or each.split == "validation" or each.images & images)
    if named := [each.path for each in telling]:
        collection.notes.append(f"These tables were not used: {some(named)}. If one has the labels, set dataset.table.")
    faults = {path: fault for path, fault in contents.faults.items() if path not in used}
    for fault in islice(faults.values(), _FAULTS_SHOWN):
        collection.notes.append(f"A table was not used. {fault.doubt if isinstance(fault, AmbiguityError) else fault}")

    known = {*used, *faults, *(each.path for each in unused), *sidecars(contents.paths)}
    rest = [path for path in contents.paths if suffix(path) in _DATA_SUFFIXES and path not in known]
    if lists := [path for path in rest if file_name(path).casefold() == LABELS_FILE]:
        collection.notes.append(f"These tables label no images, and were not used: {some(lists)}.")
    given = {sample.split for sample in collection.samples}
    doubtful = [path for path in (*named, *faults, *rest) if _may_give_split(path, given)]
    collection.caveat("{} files may give a split, but were not used", doubtful)


def _has_side_columns(source: ImageTable, layout: Layout) -> bool:
    is_named = any(column_set(source.table, name) is not None for name in (layout.group_column, layout.split_column))
    return is_named or bool(source.splits) or (source.columns.group is not None and not layout.table)


def _may_give_split(path: str, given: set[Split]) -> bool:
    """Whether it is named for a split that is not given, or for splits at all where none is."""
    if is_split_table(path):
        return mentions(file_name(path)).isdisjoint(given)
    return len(given) == 1 and not _SPLIT_TITLES.isdisjoint(words(file_name(path)))


def _check_folds(sides: list[str], contents: Contents) -> None:
    """Refuses train1.txt and test1.txt beside train2.txt and test2.txt, if they share out the same images."""
    folds = defaultdict(list)
    for path in sides:
        folds[" ".join(re.findall(r"\d+", path))].append(path)
    images = {each.path: each.images for each in contents.tables}
    listed = [{image for path in paths for image in images[path]} for paths in folds.values() if len(paths) > 1]
    if len(listed) > 1 and not listed[0].isdisjoint(listed[1]):
        patterns = [pattern_for(paths, contents.paths) for paths in [*folds.values()][:3]]
        readings: Readings = {f"The one in {pattern}": {"sideTable": pattern} for pattern in patterns}
        raise AmbiguityError(f"The tables {some(sides)} give several splits of the same images.", readings)
