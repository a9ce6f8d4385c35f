"""How much is ever read from a bucket. Whoever holds its key can put anything there."""

import re

from mocnn.store import keys
from mocnn.store.base import CorruptError

STATE_BYTES = 150 * 10**6
"""The operator reads only one large state at a time."""
DOCUMENT_BYTES = 30 * 10**6
"""This limits a result or any other JSON object. The operator reads nothing else."""
MEMORY_BYTES = 4 * 10**9
"""This limits any other object that is read into memory, such as a model."""
FILE_BYTES = 10**12
"""This limits an object that is copied to disk, such as an archive or an array."""
REPLY_BYTES = 8 * 10**6
"""This limits a reply that is no object: an error, or one page of a listing."""
LISTED_OBJECTS = 4 * 10**6
STRINGS, CONTAINERS = 1_500_000, 500_000
"""These limit one JSON object. The names of its fields count as strings."""

_BYTES_PER_VALUE = 12.5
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
    if not key.endswith(".json"):
        return
    # Parsing takes memory by what a document holds, which its size doesn't tell. These counts are a little too high.
    containers = content.count(b"[") + content.count(b"{")
    for unit, count, most in (
        ("values", containers + content.count(b","), int(limit / _BYTES_PER_VALUE)),
        ("strings", content.count(b'"') // 2, STRINGS),
        ("lists and objects", containers, CONTAINERS),
    ):
        if count > most:
            raise TooLargeError(key, most, unit)
