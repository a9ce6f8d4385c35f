"""Prepares a source exactly as release 0.1.0 did, so that a search which it began gets its own arrays again."""

import hashlib
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pi_heif

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.arrays import Arrangement, store_arrays
from mocnn.datasets.classes import list_classes
from mocnn.datasets.collection import Collection, Sample, invalid
from mocnn.datasets.columns import FILE_NAMES, GROUP_NAMES, LABEL_NAMES, SPLIT_NAMES, Columns, column_named, values
from mocnn.datasets.decoding import DEFAULT_SIZE, sizes_of, usable
from mocnn.datasets.files import Files
from mocnn.datasets.locator import Locator
from mocnn.datasets.names import file_name, folder_of, plain
from mocnn.datasets.prepare import save_dataset
from mocnn.datasets.rows import labelled_rows, split_in_column
from mocnn.datasets.scratch import scratch_squares
from mocnn.datasets.split import Unit, assign_splits
from mocnn.datasets.table_search import LabelTable, asked_for
from mocnn.datasets.tables import read_table
from mocnn.datasets.tree import Tree
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.preprocessing import Preprocessing
from mocnn.images import UnusableImageError, preprocess
from mocnn.store import Store

_SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def collect(files: Files[Any], spec: DatasetSpec, *, whole: bool) -> Collection:
    def read(path: str) -> bytes:
        if pi_heif.is_supported(content := files.read(path)):
            raise UnusableImageError("HEIC, which only a new search reads")
        return content

    collection = Collection([], read)
    if tables := asked_for(files.paths, spec):
        collection.samples = list(dict.fromkeys(_samples(_table(tables[0], files), Locator(files.paths), collection)))
        return collection

    tree = Tree(files.paths)
    root = ""
    while len(folders := tree.folders(root)) == 1 and tree.folders(folders[0]):
        root = folders[0]
    splits = {folder: split for folder in tree.folders(root) if (split := _split_of(file_name(folder)))}
    if len(splits) < len(tree.folders(root)) and not any(map(tree.folders, splits)):
        splits = {}  # `train`, beside `bus` and `car`
    wrappers_allowed = 1 if files.archive_name else 0
    if not whole and not splits and root.count("/") > wrappers_allowed:  # the folders inside may be patients
        raise invalid(f"It is unclear whether {root} is this site's only class or holds its classes.")
    inner = [file_name(each) for top in tree.filled(root) if not tree.images_in(top) for each in tree.filled(top)]
    shared = {name for name, count in Counter(inner).items() if count > 1}
    if not splits and len(shared) > 1:
        raise invalid("It is unclear which level of folders holds the classes. Apply this as a new resource.")
    for parent, split in (splits or {root: "train"}).items():
        for folder in tree.filled(parent):
            collection.samples += (Sample(path, file_name(folder), split) for path in tree.images_below(folder))
        collection.skipped += (f"{path}: not in a class folder" for path in tree.images_in(parent))
    return collection


def prepare_collection(
    collection: Collection, spec: DatasetSpec, workspace: Workspace, store: Store, *, whole: bool
) -> Dataset:
    classes = list_classes(collection.samples, whole=whole)
    preprocessing = Preprocessing(image_size=spec.image_size or _shared_size(collection, workspace))
    hashes = []
    with scratch_squares(workspace, preprocessing.image_size) as squares:
        decoded = usable(collection, lambda content: preprocess(content, preprocessing).tobytes(), workspace)
        for row, (_, pixels) in enumerate(decoded):
            squares.write(row, pixels)
            hashes.append(hashlib.sha256(pixels).digest()[:16])
        splits = assign_splits(collection.samples, hashes, spec.fractions, whole=whole, rank=_sum_of_hashes)
        arrangement = Arrangement.of(collection.samples, hashes, dict(enumerate(splits)))
        dataset = store_arrays(arrangement, classes, squares, workspace, store)
    return save_dataset(dataset, collection, workspace, store)


def _split_of(name: str) -> Split | None:
    return _SPLIT_WORDS.get(name.casefold())


def _samples(source: LabelTable, locator: Locator, collection: Collection) -> Iterator[Sample]:
    table, column = source.table, source.columns.split
    cells = set() if column is None else values(table, column)
    splits = {cell: split for cell in cells if (split := _split_of(cell))}
    for row, sample in labelled_rows(source, locator, collection):
        if column is None:
            yield sample._replace(split=_split_on_the_way(table.path, sample))
        else:
            yield sample._replace(split=split_in_column(table, row, column, splits))


def _split_on_the_way(table: str, sample: Sample) -> Split:
    way = posixpath.relpath(f"/{sample.path}", f"/{folder_of(table)}").split("/")[:-1]
    if way and way[-1].casefold() == sample.label.casefold():
        way.pop()
    return next((split for split in map(_split_of, way) if split), "train")


def _table(path: str, files: Files[Any]) -> LabelTable:
    def is_header(cells: list[str]) -> bool:
        return all({*map(plain, cells)} & {*names} for names in (FILE_NAMES, LABEL_NAMES))

    table = read_table(path, files, is_header, lambda _: False)
    if not table:
        raise invalid(f"{path} needs a header row with the columns `file` and `label`.")
    file, label, group, split = (
        column_named(table, each) for each in (FILE_NAMES, LABEL_NAMES, GROUP_NAMES, SPLIT_NAMES)
    )
    assert file is not None
    assert label is not None
    return LabelTable(table, Columns(file, [label], group, split))


def _shared_size(collection: Collection, workspace: Workspace) -> int:
    shared = None
    for size in sizes_of(collection.samples, collection, workspace):
        shared = shared or size
        if size != shared or size[1] > DEFAULT_SIZE:
            return DEFAULT_SIZE
    return shared[1] if shared else DEFAULT_SIZE


def _sum_of_hashes(unit: Unit, _: Sequence[Sample], hashes: Sequence[bytes]) -> bytes:
    return (sum(int.from_bytes(hashes[row]) for row in unit) % 2**128).to_bytes(16)
