"""Works out how much of a node's disk a task should reserve."""

import math
from contextlib import suppress
from posixpath import dirname

from mocnn.api.errors import BlockedError
from mocnn.store import S3Store, keys
from mocnn.tasks.base import Task

_GIB = 2**30
_UNPACKING = 3  # a source is downloaded, unpacked, and written out again as arrays


def scratch_request(task: Task, store: S3Store) -> str | None:
    """Returns None for a dataset that any node has room for, as a queue may have no quota for ephemeral-storage."""
    folders = {dirname(key) for key in task.downloads() if key.startswith(keys.DATASETS)}
    size = sum(entry.size for folder in folders for entry in store.entries(folder))
    size += _UNPACKING * _source_size(task, store)
    return f"{math.ceil(size / _GIB) + 1}Gi" if size > _GIB else None


def _source_size(task: Task, store: S3Store) -> int:
    """It is known only for an archive in the namespace's own bucket, as `mocnn upload` leaves it."""
    source, own = task.source(), store.url("")
    if source and not source.secret_name and source.source.startswith(own):
        with suppress(BlockedError):  # the trainer will say what is wrong with the source
            if archive := store.stat(source.source.removeprefix(own)):
                return archive.size
    return 0
