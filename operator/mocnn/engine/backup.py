"""Copies what can't be made again from a bucket to a folder, and back."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from mocnn.api.errors import InputError
from mocnn.engine.stored import scan
from mocnn.store import DirectoryStore, Entry, Store, keys

_SHARED = (keys.RESULTS, keys.MODELS, keys.ASSETS, keys.UPLOADS)


def back_up(bucket: Store, folder: DirectoryStore, warn: Callable[[str], None]) -> Iterator[Entry]:
    """Yields each object that it has copied. Nothing in the folder is removed, or replaced by a damaged state.

    Descriptions are copied before the files are listed. They were written after them, so each finds its files.
    """
    damaged = {found.uid: found.damage for found in scan(bucket) if found.damage}
    for uid, damage in damaged.items():
        warn(f"Skipping {uid}: {damage}")
    own = [entry for entry in _resource_files(bucket) if _uid(entry) not in damaged]
    yield from _copy(sorted(own, key=_depth), bucket, folder)
    for descriptions in (True, False):
        shared = (entry for entry in _shared_files(bucket) if _is_description(entry) == descriptions)
        yield from _copy([entry for entry in shared if not _holds(folder, entry)], bucket, folder)


def restore(folder: DirectoryStore, bucket: Store) -> Iterator[Entry]:
    """Yields each object that it has copied. It adds what the bucket lacks, and replaces only what is damaged.

    Descriptions go last, and states last of all, so that a running operator never sees one without its files.
    """
    intact = {found.uid for found in scan(bucket) if found.state}
    shared = [entry for entry in _shared_files(folder) if not bucket.stat(entry.key)]
    yield from _copy(sorted(shared, key=_is_description), folder, bucket)
    own = [entry for entry in _resource_files(folder) if _uid(entry) not in intact]
    yield from _copy(sorted(own, key=lambda entry: (_depth(entry), entry.key), reverse=True), folder, bucket)


def _resource_files(store: Store) -> Iterator[Entry]:
    for entry in store.entries(keys.RESOURCES):
        if not entry.key.startswith(keys.attempts(_uid(entry))):
            yield entry


def _shared_files(store: Store) -> Iterator[Entry]:
    for folder in _SHARED:
        yield from store.entries(folder)


def _holds(folder: Store, entry: Entry) -> bool:
    """Shared objects are named by their content, so one of the same name and size is the same."""
    copy = folder.stat(entry.key)
    return copy is not None and copy.size == entry.size


def _copy(entries: list[Entry], source: Store, target: Store) -> Iterator[Entry]:
    for entry in entries:
        if entry.key.endswith("/"):  # some tools mark a folder with an empty object
            continue
        if ".." in entry.key.split("/"):
            raise InputError("InvalidKey", f"{entry.key} can't be a file's name. Remove it from the bucket.")
        with tempfile.TemporaryDirectory(prefix="mocnn-") as scratch:
            if file := source.fetch(entry.key, Path(scratch)):  # it may be gone since it was listed
                target.upload(entry.key, file)
                yield entry


def _uid(entry: Entry) -> str:
    return entry.key.split("/")[1]


def _depth(entry: Entry) -> int:
    return entry.key.count("/")


def _is_description(entry: Entry) -> bool:
    return entry.key.endswith(".json")
