"""How much is ever read from a bucket. Whoever holds its key can put anything there."""

import re

from mocnn.store import keys
from mocnn.store.base import CorruptError

STATE_BYTES = 150 * 10**6
"""The operator reads only one large state at a time."""
DOCUMENT_BYTES = 30 * 10**6
"""Of a result or any other JSON object. The operator reads nothing else."""
MEMORY_BYTES = 4 * 10**9
"""Of any other object that is read into memory, such as a model."""
FILE_BYTES = 10**12
"""Of an object that is copied to disk, such as an archive or an array."""
REPLY_BYTES = 8 * 10**6
"""Of a reply that is no object: an error, or one page of a listing."""
LISTED_OBJECTS = 4 * 10**6

_BYTES_PER_VALUE = 12.5  # parsing takes memory by the value, and `[0,0,0]` holds far more than its size suggests
_STATE = re.compile(keys.state(uid="[^/]+", kind=r"[A-Z]\w+"))


class TooLargeError(CorruptError):
    """An object is over its limit. It counts as damaged, since mocnn writes none that is."""

    def __init__(self, key: str, limit: int, unit: str = "bytes") -> None:
        super().__init__("ObjectTooLarge", f"{key} is over the limit of {limit:,} {unit}.")


def memory_limit(key: str) -> int:
    if _STATE.fullmatch(key):
        return STATE_BYTES
    return DOCUMENT_BYTES if key.endswith(".json") else MEMORY_BYTES


def check_content(key: str, content: bytes) -> None:
    """Writes are checked too, so that nothing is stored that could not be read back."""
    limit = memory_limit(key)
    if len(content) > limit:
        raise TooLargeError(key, limit)
    most_values = int(limit / _BYTES_PER_VALUE)
    if key.endswith(".json") and len(content) > most_values and _count_values(content) > most_values:
        raise TooLargeError(key, most_values, "values")


def _count_values(document: bytes) -> int:
    """Without parsing it, and so a little too many."""
    return sum(document.count(mark) for mark in (b",", b"[", b"{"))
