"""Copies what can't be made again from a bucket to a folder, and back.

A state or a description vouches for files that were written before it, and both directions keep that true.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mocnn.api.errors import InputError
from mocnn.engine.state import State
from mocnn.engine.stored import scan
from mocnn.store import Entry, Store, keys

_SHARED = (keys.RESULTS, keys.NETWORKS, keys.MODELS, keys.ASSETS, keys.UPLOADS, keys.SPLITS)

Warn = Callable[[str], None]


def back_up(bucket: Store, folder: Store, warn: Warn) -> Iterator[Entry]:
    """Yields each object that it has copied. Nothing in the folder is removed, or replaced by a damaged state."""
    for state in _readable(bucket, warn):
        yield from _copy_resource(state, bucket, folder)
    # Searches go on meanwhile, so the files are listed only after their descriptions.
    descriptions = [entry for entry in _shared(bucket) if _is_description(entry) and not _holds(folder, entry)]
    files = [entry for entry in _shared(bucket) if not _is_description(entry) and not _holds(folder, entry)]
    yield from _copy(files + descriptions, bucket, folder)


def restore(folder: Store, bucket: Store, warn: Warn) -> Iterator[Entry]:
    """Yields each object that it has copied. It adds what the bucket lacks, and replaces only damaged states."""
    present = {entry.key for entry in _shared(bucket)}
    missing = (entry for entry in _shared(folder) if entry.key not in present)
    yield from _copy(sorted(missing, key=_is_description), folder, bucket)
    intact = {found.uid for found in scan(bucket) if found.state}
    for state in _readable(folder, warn):
        if state.uid not in intact:
            yield from _copy_resource(state, folder, bucket)


def _readable(store: Store, warn: Warn) -> Iterator[State]:
    for found in scan(store):
        if found.state:
            yield found.state
        else:
            warn(f"Skipping {found.uid}: {found.damage}")


def _copy_resource(state: State, source: Store, target: Store) -> Iterator[Entry]:
    """Its state is read first and written last."""
    _check(state.key)
    if content := source.read(state.key):
        left_out = (state.key, keys.attempts(state.uid))
        files = [entry for entry in source.entries(keys.resource(state.uid)) if not entry.key.startswith(left_out)]
        yield from _copy(files, source, target)
        yield Entry(state.key, len(content), target.write(state.key, content))


def _copy(entries: Iterable[Entry], source: Store, target: Store) -> Iterator[Entry]:
    for entry in entries:
        if entry.key.endswith("/"):  # some tools mark a folder with an empty object
            continue
        _check(entry.key)
        with tempfile.TemporaryDirectory(prefix="mocnn-") as scratch:
            if file := source.fetch(entry.key, Path(scratch)):  # it may be gone since it was listed
                target.upload(entry.key, file)
                yield entry


def _check(key: str) -> None:
    if ".." in key.split("/"):
        raise InputError("InvalidKey", f"{key} can't be a file's name. Remove it from the bucket.")


def _shared(store: Store) -> Iterator[Entry]:
    for folder in _SHARED:
        yield from store.entries(folder)


def _holds(folder: Store, entry: Entry) -> bool:
    """Shared objects are named by their content, so one of the same name and size is the same."""
    copy = folder.stat(entry.key)
    return copy is not None and copy.size == entry.size


def _is_description(entry: Entry) -> bool:
    return entry.key.endswith(".json")
